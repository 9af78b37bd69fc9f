/* Searches, sixteen places at a time. Each gives a position from 1, or 0. The last block overlaps the one before. */

KERNEL size_t NAME(len_trim)(const Byte *s, size_t n) { return len_trim(s, n); }
KERNEL size_t NAME(leading_blanks)(const Byte *s, size_t n) { return leading_blanks(s, n); }

/* Whether the word is at `s`, given that its ends are. */
INLINE bool is_word(const Byte *s, const Byte *word, size_t k, bool is_long) {
  if (is_long) return !memcmp(s, word, k);
  if (k > 8) return load8(s) == load8(word) && load8(s + k - 8) == load8(word + k - 8);
  if (k >= 4) return load4(s) == load4(word) && load4(s + k - 4) == load4(word + k - 4);
  return load1(s + k / 2) == load1(word + k / 2);
}

/* Of the places whose bits are set, the first or last that has the word. */
INLINE size_t try_places(const Byte *s, unsigned hits, const Byte *word, size_t k, bool back, bool is_long) {
  for (unsigned lane; hits; hits ^= 1u << lane) {
    lane = nearest(hits, back);
    if (LIKELY(is_word(s + lane, word, k, is_long))) return lane + 1;
  }
  return 0;
}

/* Only the places where the word's first and last bytes both match are compared in full. There are sixteen or more. */
INLINE size_t find(const Byte *s, size_t n, const Byte *word, size_t k, bool back, bool is_long) {
  Lanes heads = spread(load1(word)), tails = spread(load1(word + k - 1));
  for (size_t last = n - k - 15, at = back ? last : 0;; at = back ? at - least(at, 16) : least(at + 16, last)) {
    unsigned hits = same(load16(s + at), heads) & same(load16(s + at + k - 1), tails);
    size_t position = UNLIKELY(hits) ? try_places(s + at, hits, word, k, back, is_long) : 0;
    if (position) return at + position;
    if (at == (back ? 0 : last)) return 0;
  }
}

/* For a word of over sixteen bytes. */
KERNEL size_t NAME(find_long)(const Byte *s, size_t n, const Byte *word, size_t k, int back) {
  return n - k < 15 ? try_places(s, (2u << (n - k)) - 1, word, k, back, true) : find(s, n, word, k, back, true);
}

KERNEL size_t NAME(find)(const Byte *s, size_t n, const Byte *word, size_t k) {
  return find(s, n, word, k, false, false);
}

KERNEL size_t NAME(find_back)(const Byte *s, size_t n, const Byte *word, size_t k) {
  return find(s, n, word, k, true, false);
}

/* A text of up to 32 bytes needs no loop, and so few registers. */
INLINE size_t index_of(const Byte *s, size_t n, const Byte *word, size_t k, bool back) {
  if (UNLIKELY(k > n)) return 0;
  if (UNLIKELY(k - 1 >= 16)) return k ? NAME(find_long)(s, n, word, k, back) : back ? n + 1 : 1;
  if (UNLIKELY(n > 32)) return (back ? NAME(find_back) : NAME(find))(s, n, word, k);
  if (UNLIKELY(n == k))
    return load1(s) == load1(word) && load1(s + k - 1) == load1(word + k - 1) && is_word(s, word, k, false);
  Lanes heads = spread(load1(word)), tails = spread(load1(word + k - 1));
  unsigned starts, ends;
  if (LIKELY(n >= 16)) {
    Lanes front = load16(s), end = load16(s + n - 16);
    starts = same(front, heads) | same(end, heads) << (n - 16);
    ends = same(front, tails) | same(end, tails) << (n - 16);
  } else {
    Lanes all = gather(s, n);
    starts = same(all, heads);
    ends = same(all, tails) & ((1u << n) - 1);
  }
  return try_places(s, starts & ends >> (k - 1), word, k, back, false);
}

/* The lanes that hold one of the bytes of the set. */
INLINE unsigned members(Lanes lanes, const Byte *set, size_t k) {
  Lanes found = _mm_setzero_si128();
  for (size_t at = 0; at < k; at++) found = _mm_or_si128(found, _mm_cmpeq_epi8(lanes, spread(load1(set + at))));
  return _mm_movemask_epi8(found);
}

/* For a set of sixteen or more, whose first and last sixteen are given too. */
INLINE bool is_member(Byte byte, const Byte *set, size_t k, Lanes first, Lanes last) {
  Lanes wanted = spread(byte), found = _mm_or_si128(_mm_cmpeq_epi8(first, wanted), _mm_cmpeq_epi8(last, wanted));
  for (size_t at = 16; UNLIKELY(at + 16 < k); at += 16)
    found = _mm_or_si128(found, _mm_cmpeq_epi8(load16(set + at), wanted));
  return _mm_movemask_epi8(found);
}

/* A large set weighs on every byte that is sought in it, and on a table only once. */
KERNEL size_t NAME(seek_large)(const Byte *s, size_t n, const Byte *set, size_t k, int back, int outside) {
  size_t step = back ? -1 : 1, at = back ? n - 1 : 0, few = n > 64 ? 16 : n, left = n - few;
  Lanes first = load16(set), last = load16(set + k - 16);
  for (size_t end = at + few * step; at != end; at += step)
    if (is_member(load1(s + at), set, k, first, last) != outside) return at + 1;
  if (left == 0) return 0;
  Byte table[256] = {0};
  for (size_t member = 0; member < k; member++) table[load1(set + member)] = 1;
  for (; left; left--, at += step)
    if (table[load1(s + at)] != outside) return at + 1;
  return 0;
}

/* SCAN, or with `outside`, VERIFY. */
INLINE size_t seek(const Byte *s, size_t n, const Byte *set, size_t k, bool back, bool outside) {
  if (UNLIKELY(n == 0)) return 0;
  if (UNLIKELY(k >= 16)) return NAME(seek_large)(s, n, set, k, back, outside);
  unsigned flip = outside ? 0xffff : 0, hits;
  if (n < 16) {
    /* A parser asks this of one character after another. */
    if (n == 1) return (k && same(gather(set, k), spread(load1(s))) & ((1u << k) - 1)) != outside;
    hits = (members(gather(s, n), set, k) ^ flip) & ((1u << n) - 1);
    return hits ? nearest(hits, back) + 1 : 0;
  }
  for (size_t last = n - 16, at = back ? last : 0;; at = back ? at - least(at, 16) : least(at + 16, last)) {
    if ((hits = members(load16(s + at), set, k) ^ flip)) return at + nearest(hits, back) + 1;
    if (at == (back ? 0 : last)) return 0;
  }
}

/* A kernel for each direction, and one for a direction that is known only at run time. */
#define SEARCH(name, how)                                                                         \
  KERNEL size_t NAME(name)(const Byte *s, size_t n, const Byte *t, size_t k) {                    \
    const bool back = false;                                                                      \
    return how;                                                                                   \
  }                                                                                               \
  KERNEL size_t NAME(name##_back)(const Byte *s, size_t n, const Byte *t, size_t k) {             \
    const bool back = true;                                                                       \
    return how;                                                                                   \
  }                                                                                               \
  KERNEL size_t NAME(name##_either)(const Byte *s, size_t n, const Byte *t, size_t k, int back) { \
    return back ? NAME(name##_back)(s, n, t, k) : NAME(name)(s, n, t, k);                         \
  }
SEARCH(index, index_of(s, n, t, k, back))
SEARCH(scan, seek(s, n, t, k, back, false))
SEARCH(verify, seek(s, n, t, k, back, true))
