/* Each inlined_NAME is a rewritten call to the stand-in's NAME. Both must do the same. */
#include "classic/runtime.c"
#include "guarded.h"

enum { ROUNDS = 60000, MOST = 18 };
typedef void Copy(char *, L, char **, L *);
Copy inlined_copy1, inlined_copy2, inlined_copy3, inlined_copy7, inlined_narrow2, inlined_copy18;
void inlined_cpy1(char *, L, char *, L);
int inlined_strcmp(char *, char *, L, L), inlined_index(char *, char *, L, L);
int inlined_trim(char *, char *, L, L), inlined_adjustl(char *, char *, L, L), inlined_adjustr(char *, char *, L, L);
L inlined_lentrim(char *, L);

#define THREE(k) t[k], n[k], t[k + 1], n[k + 1], t[k + 2], n[k + 2]

static char *ours, *theirs, *first, *second;

static void copies(int round) {
  static Copy *const copy[] = {inlined_copy1, inlined_copy2,   inlined_copy3,
                               inlined_copy7, inlined_narrow2, inlined_copy18};
  static const int counts[] = {1, 2, 3, 7, 2, 18};
  L which = below(6), room = below(200) ? any_length() : 4090 + below(900), at = any_offset(room), n[MOST] = {0};
  char *s[MOST] = {0}, *t[MOST] = {0};
  scribble(ours + at, room);
  memcpy(theirs + at, ours + at, room);
  L left = room;
  for (int k = 0; k < counts[which]; k++) {
    n[k] = which == 5 ? below(room / 8 + 2) : below(3) ? any_length() : below(room + 1);
    L used = n[k] < left ? n[k] : left, from = at + below(room + used + 1) - used;
    if (below(2) && from >= 0 && from + used <= ROOM) s[k] = ours + from, t[k] = theirs + from;
    /* Only the part that is used may be read. */
    else s[k] = t[k] = any_string(first, used);
    if (!below(12)) n[k] = -below(5), used = 0;
    if (!used && below(2)) s[k] = t[k] = NULL;
    left -= used;
  }
  if (!below(30)) room = -below(5);
  f90_str_copy_klen(counts[which], theirs + at, room, THREE(0), THREE(3), THREE(6), THREE(9), THREE(12), THREE(15));
  /* The routine with int lengths must ignore the upper half. */
  if (which == 4) room ^= below(9) << 32, n[0] ^= below(9) << 40, n[1] ^= INT64_MIN;
  copy[which](ours + at, room, s, n);
  AGREE(!memcmp(ours, theirs, ROOM));
}

static void siblings(int round) {
  L n = any_length(), m, room = n + (below(2) ? 0 : any_length()), at = any_offset(room);
  char *a = any_string(first, n), *b = related_string(second, &m, a, n);
  AGREE(inlined_lentrim(a, n) == f90_lentrima(a, n));
  AGREE(inlined_lentrim(NULL, -3) == -3);
  AGREE(inlined_trim(ours + at, a, room, n) == f90_trima(theirs + at, a, room, n));
  AGREE(!memcmp(ours, theirs, ROOM));
  AGREE(inlined_adjustl(ours + at, a, room, n) == (int)f90_adjustla(theirs + at, a, room, n));
  AGREE(!memcmp(ours, theirs, ROOM));
  AGREE(inlined_adjustr(ours + at, a, room, n) == (int)f90_adjustra(theirs + at, a, room, n));
  AGREE(!memcmp(ours, theirs, ROOM));
  if (!below(20)) n = -below(3), a = NULL;
  if (!below(20)) m = -below(3), b = NULL;
  inlined_cpy1(ours + at, room, b, m), f90_str_cpy1(theirs + at, room, b, m);
  AGREE(!memcmp(ours, theirs, ROOM));
  AGREE(inlined_strcmp(a, b, n, m) == f90_strcmp_klen((void *)a, (void *)b, n, m));
  AGREE(inlined_index(a, b, n, m) == f90_str_index_klen(a, b, n, m));
}

int main(void) {
  ours = guarded(), theirs = guarded(), first = guarded(), second = guarded();
  for (int round = 0; round < ROUNDS; round++) copies(round), siblings(round);
  printf("%d rounds agree\n", ROUNDS);
}
