/* Assignment and `//`: each join stores exactly `room` bytes, cut or padded, as if it had read all pieces first. */

typedef struct {
  const Byte *s;
  size_t n;
} Piece;

/* The same numbers stand in the plugin. */
enum { BUFFER = 256, MAX_PIECES = 12 };

/* Whether a piece lies in the part that those before it fill. It may say yes for an empty one. */
INLINE bool is_overwritten(const Byte *s, size_t n, const Byte *d, size_t filled) {
  return (uintptr_t)s < (uintptr_t)d + filled && (uintptr_t)s + n > (uintptr_t)d;
}

/* For pieces that are cut to length already, and overlap the destination in any way. */
KERNEL void NAME(join_apart)(Byte *d, size_t room, const Piece *pieces, size_t count, size_t filled) {
  Byte buffer[BUFFER], *joined = filled <= BUFFER ? buffer : malloc(filled), *next = joined;
  for (const Piece *piece = pieces; piece < pieces + count; next += piece++->n) move(next, piece->s, piece->n);
  move(d, joined, filled);
  if (joined != buffer) free(joined);
  pad(d + filled, room - filled);
}

/* After the count, each piece's address and length. */
KERNEL void NAME(join)(Byte *d, size_t room, size_t count, ...) {
  Piece pieces[MAX_PIECES];
  va_list rest;
  va_start(rest, count);
  size_t filled = 0;
  bool overlaps = false;
  for (Piece *piece = pieces; piece < pieces + count; filled += piece++->n) {
    piece->s = va_arg(rest, const Byte *);
    piece->n = least(va_arg(rest, size_t), room - filled);
    if (UNLIKELY(is_overwritten(piece->s, piece->n, d, filled) && filled)) overlaps = true;
  }
  va_end(rest);
  if (UNLIKELY(overlaps)) return NAME(join_apart)(d, room, pieces, count, filled);
  for (const Piece *piece = pieces; piece < pieces + count; d += piece++->n) move(d, piece->s, piece->n);
  pad(d, room - filled);
}

/* The short joins make no call that they must come back from, so they save no registers. */
KERNEL void NAME(join1_long)(Byte *d, size_t room, const Byte *a, size_t a_n) {
  memmove(d, a, a_n);
  pad(d + a_n, room - a_n);
}

KERNEL void NAME(join1)(Byte *d, size_t room, const Byte *a, size_t a_n) {
  a_n = least(a_n, room);
  if (UNLIKELY(a_n > SHORT)) return NAME(join1_long)(d, room, a, a_n);
  move_short(d, a, a_n);
  pad(d + a_n, room - a_n);
}

KERNEL void NAME(join2_long)(Byte *d, size_t room, const Byte *a, size_t a_n, const Byte *b, size_t b_n) {
  if (!is_overwritten(b, b_n, d, a_n)) {
    move(d, a, a_n);
    move(d + a_n, b, b_n);
  } else if (!is_overwritten(a, a_n, d + a_n, b_n)) {
    /* As in `d = a//d`. */
    move(d + a_n, b, b_n);
    move(d, a, a_n);
  } else {
    return NAME(join_apart)(d, room, (Piece[]){{a, a_n}, {b, b_n}}, 2, a_n + b_n);
  }
  pad(d + a_n + b_n, room - a_n - b_n);
}

KERNEL void NAME(join2)(Byte *d, size_t room, const Byte *a, size_t a_n, const Byte *b, size_t b_n) {
  a_n = least(a_n, room);
  b_n = least(b_n, room - a_n);
  if (UNLIKELY(a_n > SHORT || b_n > SHORT || is_overwritten(b, b_n, d, a_n)))
    return NAME(join2_long)(d, room, a, a_n, b, b_n);
  move_short(d, a, a_n);
  move_short(d + a_n, b, b_n);
  pad(d + a_n + b_n, room - a_n - b_n);
}

KERNEL void NAME(join3_long)(Byte *d, size_t room, const Byte *a, size_t a_n, const Byte *b, size_t b_n, const Byte *c,
                             size_t c_n) {
  size_t two = a_n + b_n;
  c_n = least(c_n, room - two);
  if (is_overwritten(b, b_n, d, a_n) || is_overwritten(c, c_n, d, two))
    return NAME(join_apart)(d, room, (Piece[]){{a, a_n}, {b, b_n}, {c, c_n}}, 3, two + c_n);
  memmove(d, a, a_n);
  memmove(d + a_n, b, b_n);
  memmove(d + two, c, c_n);
  pad(d + two + c_n, room - two - c_n);
}

KERNEL void NAME(join3)(Byte *d, size_t room, const Byte *a, size_t a_n, const Byte *b, size_t b_n, const Byte *c,
                        size_t c_n) {
  size_t two = a_n + b_n;
  if (two >= room) return NAME(join2)(d, room, a, a_n, b, b_n);
  size_t c_kept = least(c_n, room - two);
  if (UNLIKELY(a_n > SHORT || b_n > SHORT || c_kept > SHORT || is_overwritten(b, b_n, d, a_n) ||
               is_overwritten(c, c_kept, d, two)))
    return NAME(join3_long)(d, room, a, a_n, b, b_n, c, c_n);
  move_short(d, a, a_n);
  move_short(d + a_n, b, b_n);
  move_short(d + two, c, c_kept);
  pad(d + two + c_kept, room - two - c_kept);
}

/* `d` is apart from `s`. */
KERNEL void NAME(adjustr)(Byte *d, const Byte *s, size_t n) {
  size_t kept = len_trim(s, n);
  move(d + n - kept, s, kept);
  pad(d, n - kept);
}

/* Storage for a temporary, in the caller's buffer if that has room. */
KERNEL Byte *NAME(reserve)(size_t n, Byte *buffer) { return LIKELY(n <= BUFFER) ? buffer : malloc(n); }

KERNEL void NAME(release)(Byte *storage, Byte *buffer) {
  if (UNLIKELY(storage != buffer)) free(storage);
}

_Noreturn void _gfortran_os_error(const char *);

/* The result of `trim`, which the caller frees unless it is empty. */
KERNEL const Byte *NAME(copy)(const Byte *s, size_t n) {
  /* A null pointer would pass for an absent argument. */
  if (n == 0) return (const Byte *)"";
  Byte *storage = malloc(n);
  if (!storage) _gfortran_os_error("Memory allocation failed");
  move(storage, s, n);
  return storage;
}

KERNEL const Byte *NAME(copy_to)(const Byte *s, size_t n, Byte *buffer) {
  if (UNLIKELY(n > BUFFER)) return NAME(copy)(s, n);
  if (UNLIKELY(n > SHORT)) return memcpy(buffer, s, n);
  move_short(buffer, s, n);
  return buffer;
}
