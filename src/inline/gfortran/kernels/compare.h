/* Fortran's comparison, in which the shorter string is padded with blanks, and SELECT CASE.
 * gfortran uses only the sign of an order. */

INLINE int sign(bool is_below) { return is_below ? -1 : 1; }

/* The order of two strings that agree as far as both go. */
INLINE int break_tie(const Byte *a, size_t a_n, const Byte *b, size_t b_n) {
  if (a_n == b_n) return 0;
  bool is_a_longer = a_n > b_n;
  const Byte *rest = is_a_longer ? a + b_n : b + a_n;
  size_t longest = is_a_longer ? a_n : b_n, n = longest - least(a_n, b_n), at;
  if (n <= 16 && longest >= 16) at = nearest((not_blank(rest + n - 16) | 1u << 16) >> (16 - n), false);
  else at = leading_blanks(rest, n);
  return at == n ? 0 : sign((load1(rest + at) < ' ') == is_a_longer);
}

INLINE unsigned differing(const Byte *a, const Byte *b, size_t at) {
  return same(load16(a + at), load16(b + at)) ^ 0xffff;
}

/* The C library has wider vectors than we may assume. */
KERNEL int NAME(compare_long)(const Byte *a, size_t a_n, const Byte *b, size_t b_n) {
  int order = memcmp(a, b, least(a_n, b_n));
  return order ? order : break_tie(a, a_n, b, b_n);
}

KERNEL int NAME(compare)(const Byte *a, size_t a_n, const Byte *b, size_t b_n) {
  size_t n = least(a_n, b_n), at = 0;
  if (LIKELY(n >= 16)) {
    unsigned hits = differing(a, b, 0);
    if (!hits && UNLIKELY(n > 32)) {
      if (n > 64) return a_n == b_n ? memcmp(a, b, n) : NAME(compare_long)(a, a_n, b, b_n);
      do hits = differing(a, b, at += 16);
      while (!hits && at + 32 < n);
    }
    if (!hits) hits = differing(a, b, at = n - 16);
    if (hits) return at += nearest(hits, false), sign(load1(a + at) < load1(b + at));
  } else if (n) {
    uint64_t x, y;
    if (n > 8) {
      x = load8(a), y = load8(b);
      if (x == y) x = load8(a + n - 8), y = load8(b + n - 8);
    } else if (n >= 4) {
      x = load4(a) | (uint64_t)load4(a + n - 4) << 32, y = load4(b) | (uint64_t)load4(b + n - 4) << 32;
    } else {
      x = load1(a) | load1(a + n / 2) << 8 | load1(a + n - 1) << 16;
      y = load1(b) | load1(b + n / 2) << 8 | load1(b + n - 1) << 16;
    }
    if (x != y) return sign(__builtin_bswap64(x) < __builtin_bswap64(y));
  }
  return break_tie(a, a_n, b, b_n);
}

/* The compiler lists the default first, then the ranges in order. A null pointer is an open end. */
typedef struct {
  const Byte *low;
  size_t low_n;
  const Byte *high;
  size_t high_n;
  int label;
} Case;

/* The first bytes mostly decide. */
INLINE int order_to_bound(const Byte *s, size_t n, Byte first, const Byte *bound, size_t bound_n) {
  Byte other = bound_n ? *bound : ' ';
  return first != other ? first - other : NAME(compare)(s, n, bound, bound_n);
}

KERNEL int NAME(select)(const Byte *s, size_t n, const Case *cases, int count) {
  int otherwise = -1, from = 0;
  if (count > 0 && !cases->low && !cases->high) otherwise = cases[from++].label;
  Byte first = n ? load1(s) : ' ';
  while (from < count) {
    int middle = (unsigned)(from + count) / 2;
    const Case *range = cases + middle;
    int order = range->low ? order_to_bound(s, n, first, range->low, range->low_n) : 1;
    if (order > 0 && (range->low != range->high || range->low_n != range->high_n))
      order = range->high && order_to_bound(s, n, first, range->high, range->high_n) > 0;
    if (order == 0) return range->label;
    if (order < 0) count = middle;
    else from = middle + 1;
  }
  return otherwise;
}
