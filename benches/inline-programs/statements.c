/* A compiler with its real runtime, against the same compile through linklens. */
#include "timing.h"

typedef void Statement(char *, char *, char *, char *, L, L, L, L);
#define ROW(name, title, second, room)                                               \
  {                                                                                  \
    Statement do_##name##_, inlined_do_##name##_;                                    \
    row(title, (Statement *const[]){do_##name##_, inlined_do_##name##_}, second, room); \
  }

/* The first string is three fifths letters. The second is its last four letters, or a copy, or those letters. */
enum Second { WORD, COPY, TRIMMED };

extern int length_;

/* The destination is `room` times as long as the first string. */
__attribute__((always_inline)) static void row(const char *title, Statement *const *rivals, enum Second second, L room) {
  static const L shown[] = {20, 4, 80, 256, LONGEST};
  double least = 1e9;
  L worst = 0;
  printf("  %-28s", title);
  /* After those, every length up to 140, and then ever fewer. */
  for (L i = 0, next = 0; next <= LONGEST; i++) {
    L n = i < 5 ? shown[i] : next;
    if (i >= 5) next += next < 140 ? 1 : next / 8;
    L used = n * 3 / 5, word = used < 4 ? used : 4, m = second == WORD ? word : second == COPY ? n : used;
    length_ = n;
    fill(a, used, n);
    if (n > 20) a[used - 1] = 'z';
    memcpy(b, second == WORD ? a + used - word : a, m);
    double ns[2] = {1e9, 1e9}, once[2];
    /* The least of many ratios would be mere noise, unless a new low were tried again. */
    for (int round = 0; round == 0 || (round < 40 && (i < 5 || ns[0] / ns[1] < least)); round++) {
      RACE(once, 2, 30, n > 256 ? 200 : 1500, rivals[rival](d, a, b, c, room * n, n, m, n));
      for (int k = 0; k < 2; k++) ns[k] = once[k] < ns[k] ? once[k] : ns[k];
    }
    if (i == 0) printf("%6.1f %7.1f   ", ns[0], ns[1]);
    if (i < 5) printf("%6.1f", ns[0] / ns[1]);
    if (ns[0] / ns[1] < least) least = ns[0] / ns[1], worst = n;
  }
  printf("%7.2f at %ld\n", least, worst);
}

typedef void Loop(char *, int *, char *, int *, L, L);
#define TABLE_ROW(name, title, from, length)                                                          \
  {                                                                                                   \
    Loop each_##name##_, inlined_each_##name##_;                                                                     \
    Loop *const rivals[] = {each_##name##_, inlined_each_##name##_};                                  \
    double ns[2];                                                                                     \
    int r, n = ENTRIES;                                                                               \
    RACE(ns, 2, 3000, 10, rivals[rival](a, &n, b + from, &r, 20, length));                            \
    printf("  %-28s%6.1f %7.1f   %6.1f\n", title, ns[0] / n, ns[1] / n, ns[0] / ns[1]);                  \
  }

/* Entries of 20 bytes with 4 to 19 letters. One in sixteen is the key, and a half start as it does. */
static void table(void) {
  enum { ENTRIES = 192 };
  for (int i = 0; i < ENTRIES; i++) fill(a + 20 * i, 4 + i % 16, 20), a[20 * i] += i % 2;
  fill(b, 12, 20);
  puts("  for each entry of a table:");
  TABLE_ROW(compare, "t(i) == b", 0, 20);
  TABLE_ROW(keyword, "t(i) == 'literal'", 0, 0);
  TABLE_ROW(index, "index(t(i), b)", 8, 4);
}

int main(void) {
  puts("  ns at length 20:             plain inlined  gain: 20     4    80   256  4096  least");
  ROW(nothing, "an empty call", WORD, 1);
  ROW(join, "d = a//b//c", COPY, 3);
  ROW(join_alike, "d = a//b//c, one length", COPY, 1);
  ROW(join_fixed, "d = a//b//c, always 20", COPY, 3);
  ROW(trim, "d = trim(a)//b", WORD, 1);
  ROW(trim_only, "d = trim(a)", WORD, 1);
  ROW(overlap, "d = b//d", WORD, 1);
  ROW(path, "a path of four pieces", COPY, 2);
  ROW(len_trim, "len_trim(a)", WORD, 1);
  ROW(compare, "a < b, same length", COPY, 1);
  ROW(compare, "a < b, b shorter", TRIMMED, 1);
  ROW(keyword, "a == 'literal'", WORD, 1);
  ROW(select, "select case (a)", WORD, 1);
  ROW(index, "index(a, b)", WORD, 1);
  ROW(index_literal, "index(a, 'xyz')", WORD, 1);
  ROW(scan, "scan(a, ',; ')", WORD, 1);
  ROW(verify, "verify(a, letters)", WORD, 1);
  ROW(adjustl, "d = adjustl(a)", WORD, 1);
  ROW(adjustr, "d = adjustr(a)", WORD, 1);
  ROW(deferred, "s = trim(a)//b", WORD, 1);
  ROW(assign, "s = a; s = b", WORD, 1);
  table();
}
