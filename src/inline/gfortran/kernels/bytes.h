/* Loads, stores, moves and fills that touch no byte outside a string. SSE2 only, which every x86-64 has. */
#include <emmintrin.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* A kernel's name stands for its contract: objects of different releases share one copy in a link. */
#ifdef CHECKED
/* For programs built with AddressSanitizer. */
void __asan_loadN(const void *, size_t), __asan_storeN(void *, size_t);
#define NAME(name) __linklens_checked_##name
#else
#define __asan_loadN(place, n) (void)0
#define __asan_storeN(place, n) (void)0
#define NAME(name) __linklens_##name
#endif

#define KERNEL __attribute__((weak, noinline, visibility("hidden")))
#define INLINE static inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

typedef unsigned char Byte;
typedef __m128i Lanes;

/* The most that `move_short` takes. */
enum { SHORT = 64 };
static const uint64_t BLANKS = 0x2020202020202020;

#define ACCESSORS(Type, width)                       \
  INLINE Type load##width(const Byte *s) {           \
    Type value;                                      \
    __asan_loadN(s, width);                          \
    __builtin_memcpy(&value, s, width);              \
    return value;                                    \
  }                                                  \
  INLINE void store##width(Byte *d, Type value) {    \
    __asan_storeN(d, width);                         \
    __builtin_memcpy(d, &value, width);              \
  }
ACCESSORS(Byte, 1)
ACCESSORS(uint16_t, 2)
ACCESSORS(uint32_t, 4)
ACCESSORS(uint64_t, 8)
ACCESSORS(Lanes, 16)

INLINE size_t least(size_t a, size_t b) { return a < b ? a : b; }
INLINE Lanes spread(Byte byte) { return _mm_set1_epi8((char)byte); }

/* Bit k is set where lane k of the two is the same. */
INLINE unsigned same(Lanes a, Lanes b) { return _mm_movemask_epi8(_mm_cmpeq_epi8(a, b)); }

/* The lowest bit that is set, or the highest. */
INLINE unsigned nearest(unsigned bits, bool back) { return back ? __builtin_clz(bits) ^ 31 : __builtin_ctz(bits); }

/* One to eight bytes. Those past the end are zero. */
INLINE uint64_t gather_word(const Byte *s, size_t n) {
  if (n >= 4) return load4(s) | (uint64_t)load4(s + n - 4) << (8 * n - 32);
  return load1(s) | load1(s + n / 2) << (n / 2 * 8) | load1(s + n - 1) << (8 * n - 8);
}

/* One to sixteen bytes. Lanes past the end are zero. */
INLINE Lanes gather(const Byte *s, size_t n) {
  if (n > 8) return _mm_set_epi64x(load8(s + n - 8) >> (128 - 8 * n), load8(s));
  return _mm_cvtsi64_si128(gather_word(s, n));
}

/* Two moves of one width cover any length up to twice it. Loads come before stores, so overlap is harmless. */
INLINE void move_short(Byte *d, const Byte *s, size_t n) {
  if (LIKELY(n - 16 <= 16)) {
    Lanes head = load16(s), tail = load16(s + n - 16);
    store16(d, head), store16(d + n - 16, tail);
  } else if (n - 8 < 8) {
    uint64_t head = load8(s), tail = load8(s + n - 8);
    store8(d, head), store8(d + n - 8, tail);
  } else if (n - 4 < 4) {
    uint32_t head = load4(s), tail = load4(s + n - 4);
    store4(d, head), store4(d + n - 4, tail);
  } else if (n > 32) {
    Lanes v0 = load16(s), v1 = load16(s + 16), v2 = load16(s + n - 32), v3 = load16(s + n - 16);
    store16(d, v0), store16(d + 16, v1), store16(d + n - 32, v2), store16(d + n - 16, v3);
  } else if (n) {
    Byte tail = load1(s + n - 1);
    if (n > 1) store2(d, load2(s));
    store1(d + n - 1, tail);
  }
}

INLINE void move(Byte *d, const Byte *s, size_t n) {
  if (LIKELY(n <= SHORT)) move_short(d, s, n);
  else memmove(d, s, n);
}

INLINE void pad(Byte *d, size_t n) {
  if (n == 0) return;
  Lanes blanks = spread(' ');
  if (n < 16) {
    if (n >= 8) store8(d, BLANKS), store8(d + n - 8, BLANKS);
    else if (n >= 4) store4(d, (uint32_t)BLANKS), store4(d + n - 4, (uint32_t)BLANKS);
    else store1(d, ' '), store1(d + n / 2, ' '), store1(d + n - 1, ' ');
  } else if (n <= SHORT) {
    store16(d, blanks), store16(d + n - 16, blanks);
    if (n > 32) store16(d + 16, blanks), store16(d + n - 32, blanks);
  } else {
    memset(d, ' ', n);
  }
}

INLINE unsigned not_blank(const Byte *s) { return same(load16(s), spread(' ')) ^ 0xffff; }

INLINE bool are_64_blanks(const Byte *s) {
  Lanes blanks = spread(' ');
  Lanes front = _mm_or_si128(_mm_xor_si128(load16(s), blanks), _mm_xor_si128(load16(s + 16), blanks));
  Lanes back = _mm_or_si128(_mm_xor_si128(load16(s + 32), blanks), _mm_xor_si128(load16(s + 48), blanks));
  return same(_mm_or_si128(front, back), _mm_setzero_si128()) == 0xffff;
}

INLINE unsigned few_not_blank(const Byte *s, size_t n) {
  return n ? ~same(gather(s, n), spread(' ')) & ((1u << n) - 1) : 0;
}

INLINE size_t len_trim(const Byte *s, size_t n) {
  unsigned hits;
  if (UNLIKELY(n < 16)) {
    if (n == 0 || load1(s + n - 1) != ' ') return n;
    hits = few_not_blank(s, n);
  } else {
    if (LIKELY(hits = not_blank(s + n - 16))) return n - 15 + nearest(hits, true);
    n -= 16;
    while (n >= 64 && are_64_blanks(s + n - 64)) n -= 64;
    for (; n > 16; n -= 16)
      if ((hits = not_blank(s + n - 16))) return n - 15 + nearest(hits, true);
    hits = not_blank(s);
  }
  return nearest(2 * hits + 1, true);
}

INLINE size_t leading_blanks(const Byte *s, size_t n) {
  unsigned hits;
  if (n < 16) return n == 0 || load1(s) != ' ' ? 0 : nearest(few_not_blank(s, n) | 1u << n, false);
  if (LIKELY(hits = not_blank(s))) return nearest(hits, false);
  size_t at = 16;
  while (n - at >= 64 && are_64_blanks(s + at)) at += 64;
  for (; n - at > 16; at += 16)
    if ((hits = not_blank(s + at))) return at + nearest(hits, false);
  return n - 16 + nearest(not_blank(s + n - 16) | 1u << 16, false);
}
