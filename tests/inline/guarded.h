/* Seeded random strings that touch a page with no access, at one end or the other. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef int64_t L;
enum { ROOM = 16384, LONGEST = 5000 };

static uint64_t state = 1;
static L below(L limit) {
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (L)(state >> 33) % limit;
}

static char *guarded(void) {
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  char *all = mmap(0, ROOM + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (all == MAP_FAILED || mprotect(all + page, ROOM, PROT_READ | PROT_WRITE)) abort();
  return all + page;
}

/* Mostly around the sizes at which the inline code changes its method. */
static L any_length(void) {
  static const L limits[] = {4, 4, 10, 10, 20, 20, 20, 40, 70, 70, 140, 300};
  return below(below(40) ? limits[below(12)] : LONGEST);
}

/* Where n bytes start: at the first page's edge, at the last one's, or near either. */
static L any_offset(L n) {
  L gap = below(2) ? 0 : below(80);
  return below(2) ? gap : ROOM - n - gap;
}

/* Few letters, so that searches hit and nearly hit, and runs of blanks at both ends. */
static void scribble(char *s, L n) {
  static const char letters[] = "ab \0\xe9\t!c";
  L kinds = 1 + below(9);
  for (L i = 0; i < n; i++) s[i] = kinds == 9 ? (char)below(256) : letters[below(kinds)];
  L front = below(3) ? 0 : below(n + 1), back = below(2) ? 0 : below(n + 1);
  memset(s, ' ', front);
  memset(s + n - back, ' ', back);
}

static char *any_string(char *area, L n) {
  char *s = area + any_offset(n);
  scribble(s, n);
  return s;
}

/* A second string that is often a padded copy or a piece of the first, with at most one slip. */
static char *related_string(char *area, L *length, const char *first, L first_length) {
  L n = *length = below(4) ? any_length() : first_length;
  char *s = any_string(area, n);
  if (below(4)) {
    L from = n < first_length && below(2) ? below(first_length - n + 1) : 0;
    for (L i = 0; i < n; i++) s[i] = from + i < first_length ? first[from + i] : ' ';
    if (n && below(2)) s[below(n)] = (char)below(256);
  }
  return s;
}

#define AGREE(condition)                                                     \
  if (!(condition)) {                                                        \
    printf("round %d, line %d: not so that %s\n", round, __LINE__, #condition); \
    exit(1);                                                                 \
  }
