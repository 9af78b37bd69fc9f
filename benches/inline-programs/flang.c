/* LLVM Flang with its real runtime, against the same compile through linklens, and gfortran. */
#include "timing.h"

typedef void Statement(char *, char *, char *, int *, L, L, L);
#define ROW(name, title, second)                                                       \
  {                                                                                    \
    Statement do_##name##_, inlined_do_##name##_, gfortran_do_##name##_;               \
    row(title, (Statement *const[]){do_##name##_, inlined_do_##name##_, gfortran_do_##name##_}, second); \
  }

/* The first string is three fifths letters. The second is its last four letters, or a copy, or those letters. */
enum Second { WORD, COPY, TRIMMED };

__attribute__((always_inline)) static void row(const char *title, Statement *const *rivals, enum Second second) {
  static const L lengths[] = {20, 4, 80, 256, LONGEST};
  printf("  %-24s", title);
  for (int i = 0; i < 5; i++) {
    L n = lengths[i], used = n * 3 / 5, word = used < 4 ? used : 4, m = second == WORD ? word : second == COPY ? n : used;
    fill(a, used, n);
    a[used - 1] = n > 20 ? 'z' : a[used - 1];
    memcpy(b, second == WORD ? a + used - word : a, m);
    double ns[3];
    int r;
    RACE(ns, 3, i ? 300 : 3000, n > 256 ? 50 : 2000, rivals[rival](d, a, b, &r, n, n, m));
    if (i == 0) printf("%7.1f %7.1f %8.1f   ", ns[0], ns[1], ns[2]);
    printf("%6.1f", ns[0] / ns[1]);
  }
  puts("");
}

typedef void Loop(char *, int *, char *, int *, L, L);
#define TABLE_ROW(name, title, from, length)                                                          \
  {                                                                                                   \
    Loop each_##name##_, inlined_each_##name##_, gfortran_each_##name##_;                             \
    Loop *const rivals[] = {each_##name##_, inlined_each_##name##_, gfortran_each_##name##_};         \
    double ns[3];                                                                                     \
    int r, n = ENTRIES;                                                                               \
    RACE(ns, 3, 3000, 10, rivals[rival](a, &n, b + from, &r, 20, length));                            \
    printf("  %-24s%7.1f %7.1f %8.1f   %6.1f\n", title, ns[0] / n, ns[1] / n, ns[2] / n, ns[0] / ns[1]); \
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
  puts("  ns at length 20:          flang inlined gfortran  gain: 20     4    80   256  4096");
  ROW(trim, "d = trim(a)//b", WORD);
  ROW(trim_only, "d = trim(a)", WORD);
  ROW(compare, "a < b, same length", COPY);
  ROW(compare, "a < b, b shorter", TRIMMED);
  ROW(keyword, "a == 'literal'", WORD);
  ROW(index, "index(a, b)", WORD);
  ROW(index_literal, "index(a, 'xyz')", WORD);
  ROW(scan, "scan(a, ',; ')", WORD);
  ROW(verify, "verify(a, letters)", WORD);
  ROW(adjustl, "d = adjustl(a)", WORD);
  ROW(assign, "s = a; s = b", WORD);
  table();
}
