/* bench.f90 as a byte-loop inliner leaves it. It is wrong when the strings overlap. */
#include <stdint.h>

void loop_test_(const char *a, const char *b, const char *c, char *d, const int *n) {
  int64_t length = *n > 0 ? *n : 0, at = 0;
  for (int64_t i = 0; i < length && at < length; i++) d[at++] = a[i];
  for (int64_t i = 0; i < length && at < length; i++) d[at++] = b[i];
  for (int64_t i = 0; i < length && at < length; i++) d[at++] = c[i];
  while (at < length) d[at++] = ' ';
}

/* What the call alone costs. */
void nothing(void) {}
