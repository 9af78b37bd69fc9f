/* Each inlined_NAME is a rewritten call to the stand-in's NAME. Both must do the same. */
#include "classic/runtime.c"
#include "guarded.h"

enum { ROUNDS = 60000, MOST = 7 };
typedef void Copy(char *, L, char **, L *);
Copy inlined_copy1, inlined_copy2, inlined_copy3, inlined_copy7, inlined_narrow2;
void inlined_cpy1(char *, L, char *, L);
int inlined_strcmp(char *, char *, L, L), inlined_index(char *, char *, L, L);
int inlined_trim(char *, char *, L, L), inlined_adjustl(char *, char *, L, L), inlined_adjustr(char *, char *, L, L);
L inlined_lentrim(char *, L);

static char *ours, *theirs, *first, *second;

static void copies(int round) {
  static Copy *const copy[] = {inlined_copy1, inlined_copy2, inlined_copy3, inlined_copy7, inlined_narrow2};
  static const int counts[] = {1, 2, 3, 7, 2};
  L which = below(5), room = below(200) ? any_length() : 4090 + below(900), at = any_offset(room), n[MOST];
  char *s[MOST], *t[MOST];
  scribble(ours + at, room);
  memcpy(theirs + at, ours + at, room);
  L left = room;
  for (int k = 0; k < MOST; k++) {
    n[k] = below(3) ? any_length() : below(room + 1);
    L used = n[k] < left ? n[k] : left, from = at + below(room + used + 1) - used;
    if (below(2) && from >= 0 && from + used <= ROOM) s[k] = ours + from, t[k] = theirs + from;
    /* Only the part that is used may be read. */
    else s[k] = t[k] = any_string(first, used);
    if (!below(12)) n[k] = -below(5), used = 0;
    if (!used && below(2)) s[k] = t[k] = NULL;
    left -= used;
  }
  if (!below(30)) room = -below(5);
  f90_str_copy_klen(counts[which], theirs + at, room, t[0], n[0], t[1], n[1], t[2], n[2], t[3], n[3], t[4], n[4],
                    t[5], n[5], t[6], n[6]);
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
