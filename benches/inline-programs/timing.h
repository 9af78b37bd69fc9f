/* Times rivals in turn, many times over, and keeps the best of each: a busy machine only adds. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef int64_t L;
enum { CALLS = 16384, LONGEST = 4096 };

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1e9 + t.tv_nsec;
}

/* Sets ns[rival] to the nanoseconds of one call. The statement may use `rival` and `call`.
 * Unrolling gives each rival a direct call of its own; a shared, indirect one costs more than some of them. */
#define RACE(ns, rivals, turns, calls, statement)                             \
  for (int turn = 0; turn < (turns); turn++)                                  \
    _Pragma("unroll") for (int rival = 0; rival < (rivals); rival++) {        \
      double start = now();                                                   \
      for (int call = 0; call < (calls); call++) statement;                   \
      double each = (now() - start) / (calls);                                \
      if (turn == 0 || each < ns[rival]) ns[rival] = each;                    \
    }

/* Apart by more than whole pages, so that loads do not wait for unrelated stores. */
static char area[4][3 * LONGEST + 1088];
static char *const a = area[0], *const b = area[1], *const c = area[2], *const d = area[3];

/* `used` letters that are no blank, then blanks up to n. */
static void fill(char *s, L used, L n) {
  for (L i = 0; i < n; i++) s[i] = i < used ? 'a' + i % 23 : ' ';
}
