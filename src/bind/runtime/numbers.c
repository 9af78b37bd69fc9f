/* ---- Numbers: conversions that change no value, and arrays of any strides ---- */

static inline bool ll_is_type(ll_type one, ll_type other)
{
    return one.family == other.family && one.size == other.size;
}

static inline int64_t ll_read_integer(int size, const void *from)
{
    const ll_word *word = from;
    return size == 4   ? *(const int32_t *)from
           : size == 8 ? *(const int64_t *)from
           : size == 2 ? *(const int16_t *)from
                       : word->i1;
}

/* False if it does not fit. */
static inline bool ll_write_integer(int size, void *to, int64_t value)
{
    if (size == 4)
        return (*(int32_t *)to = (int32_t)value) == value;
    if (size == 8)
        return *(int64_t *)to = value, true;
    return size == 2 ? (*(int16_t *)to = (int16_t)value) == value : (*(int8_t *)to = (int8_t)value) == value;
}

static long double ll_read_real(int size, const void *from)
{
    return size == 8 ? *(const double *)from : size == 4 ? *(const float *)from : *(const long double *)from;
}

enum ll_outcome { LL_CONVERTED, LL_OTHER_FAMILY, LL_OUT_OF_RANGE, LL_INEXACT };

static int ll_write_real(int size, void *to, long double value, bool may_round)
{
    const long double stored = size == 8   ? (*(double *)to = (double)value)
                               : size == 4 ? (*(float *)to = (float)value)
                                           : (*(long double *)to = value);
    return stored == value || isnan(value) ? LL_CONVERTED
           : isinf(stored)                 ? LL_OUT_OF_RANGE
           : may_round                     ? LL_CONVERTED
                                           : LL_INEXACT;
}

/* Both must be aligned. A long double holds every integer of 64 bits. */
static int ll_convert(ll_type wanted, void *to, ll_type type, const void *from, bool may_round)
{
    long double real, imaginary = 0;
    if (type.family == 'i' || type.family == 'l')
        real = ll_read_integer(type.size, from);
    else if (type.family == 'n' || type.family == 'p')
        real = (uint64_t)ll_read_integer(type.size, from) & UINT64_MAX >> (64 - 8 * type.size);
    else if (type.family == 'r')
        real = ll_read_real(type.size, from);
    else if (type.family == 'c')
        real = ll_read_real(type.size / 2, from),
        imaginary = ll_read_real(type.size / 2, (const char *)from + type.size / 2);
    else
        return LL_OTHER_FAMILY;

    if (wanted.family == 'l') {
        const bool is_truth = type.family == 'l' || (type.family == 'i' && (real == 0 || real == 1));
        return ll_write_integer(wanted.size, to, real != 0), is_truth ? LL_CONVERTED : LL_OTHER_FAMILY;
    }
    if (type.family == 'l' || (type.family == 'c' && wanted.family != 'c'))
        return LL_OTHER_FAMILY;
    if (wanted.family == 'r')
        return ll_write_real(wanted.size, to, real, may_round);
    if (wanted.family == 'c') {
        const int outcome = ll_write_real(wanted.size / 2, to, real, may_round);
        return outcome ? outcome : ll_write_real(wanted.size / 2, (char *)to + wanted.size / 2, imaginary, may_round);
    }
    if (!(real >= -0x1p63L && real < 0x1p63L))
        return isnan(real) ? LL_INEXACT : LL_OUT_OF_RANGE;
    return (int64_t)real != real                              ? LL_INEXACT
           : ll_write_integer(wanted.size, to, (int64_t)real) ? LL_CONVERTED
                                                              : LL_OUT_OF_RANGE;
}

LL_FAILS void ll_not_converted(ll_call *call, const char *name, int outcome, ll_type wanted, ll_type type)
{
    const char *word = ll_host_type_name(wanted);
    if (outcome == LL_OUT_OF_RANGE)
        ll_fail(call, LL_OVERFLOW, "%s holds a number that is out of range for %s", name, word);
    if (outcome == LL_INEXACT)
        ll_fail(call, LL_TYPE_ERROR, "%s holds a number that would change as %s", name, word);
    ll_fail(call, LL_TYPE_ERROR, "%s must hold %s, not %s", name, word, ll_host_type_name(type));
}

static inline size_t ll_element_count(const ll_array *array)
{
    size_t count = 1;
    for (int at = 0; at < array->rank; at++)
        if (LL_UNLIKELY(__builtin_mul_overflow(count, (size_t)array->extent[at], &count) || count > PTRDIFF_MAX / 64))
            count = PTRDIFF_MAX / 64;
    return count;
}

/* Gives an array the strides of Fortran's order, for elements of this size. */
static inline void ll_pack(ll_array *array, size_t size)
{
    for (int at = 0; at < array->rank; size *= (size_t)array->extent[at++])
        array->stride[at] = (ptrdiff_t)size;
}

static inline void ll_copy_shape(ll_array *to, const ll_array *from, ll_type type)
{
    to->rank = from->rank, to->type = type, to->is_writable = true, to->has_lower = from->has_lower;
    to->is_own = to->is_loose = to->is_fortrans = false;
    for (int at = 0; at < from->rank; at++)
        to->extent[at] = from->extent[at], to->lower[at] = from->has_lower ? from->lower[at] : 1;
}

static inline bool ll_is_packed(const ll_array *array)
{
    ptrdiff_t size = array->type.size;
    for (int at = 0; at < array->rank; size *= array->extent[at++])
        if (array->extent[at] > 1 && array->stride[at] != size)
            return ll_element_count(array) == 0;
    return true;
}

/* Whether a descriptor can describe it. */
static inline bool ll_is_regular(const ll_array *array)
{
    const int size = array->type.size, alignment = array->type.family == 'c' ? size / 2 : size;
    for (int at = 0; at < array->rank; at++)
        if (array->extent[at] > 1 && (array->stride[at] == 0 || array->stride[at] & (size - 1)))
            return false;
    return ((uintptr_t)array->data & (uintptr_t)(alignment - 1)) == 0;
}

/* Steps to the next index in Fortran's order, leaving out one dimension. False after the last. */
static bool ll_step(const ll_array *shape, ptrdiff_t *index, int left_out)
{
    for (int at = 0; at < shape->rank; at++) {
        if (at != left_out && ++index[at] < shape->extent[at])
            return true;
        index[at] = 0;
    }
    return false;
}

static char *ll_element(const ll_array *array, const ptrdiff_t *index)
{
    char *element = array->data;
    for (int at = 0; at < array->rank; at++)
        element += index[at] * array->stride[at];
    return element;
}

/* Between arrays of one shape. With no `name`, it gives the outcome and does not fail. */
static int ll_copy(ll_call *call, const char *name, const ll_array *to, const ll_array *from)
{
    const size_t count = ll_element_count(from), size = from->type.size;
    const bool is_same = ll_is_type(to->type, from->type);
    if (count == 0)
        return LL_CONVERTED;
    if (is_same && ll_is_packed(to) && ll_is_packed(from))
        return memmove(to->data, from->data, count * size), LL_CONVERTED;
    const ptrdiff_t length = from->rank ? from->extent[0] : 1, step = from->rank ? to->stride[0] : 0,
                    from_step = from->rank ? from->stride[0] : 0;
    ptrdiff_t index[LL_MOST_RANK] = {0};
    do {
        char *target = ll_element(to, index);
        const char *source = ll_element(from, index);
        for (ptrdiff_t at = 0; at < length; at++, target += step, source += from_step) {
            ll_word given, converted;
            if (is_same) {
                size == 8 ? memcpy(target, source, 8) : memcpy(target, source, size);
                continue;
            }
            const int outcome =
                ll_convert(to->type, &converted, from->type, memcpy(&given, source, size), from->is_loose);
            if (outcome && name)
                ll_not_converted(call, name, outcome, to->type, from->type);
            if (outcome)
                return outcome;
            memcpy(target, &converted, to->type.size);
        }
    } while (ll_step(from, index, 0));
    return LL_CONVERTED;
}

/* Reads a number, a logical, an address or one character. */
LL_COLD void ll_take_odd_scalar(ll_call *call, const ll_parameter *it, const char *name, ll_value value, void *to)
{
    const char family = it->type.family, *text;
    size_t length;
    ll_array array;
    void **cell;
    if (family == 'p') {
        if (!ll_host_address(call, value, to, &cell))
            ll_wrong(call, name, "an address", value);
    } else if (family == 's') {
        if (!ll_host_text(call, value, &text, &length))
            ll_wrong(call, name, "a string", value);
        if (length != 1)
            ll_fail(call, LL_VALUE_ERROR, "%s must be one character of one byte", name);
        *(char *)to = *text;
    } else {
        ll_word word;
        int outcome = LL_OTHER_FAMILY;
        if (ll_host_array(call, it, value, &array)
            && (array.rank == 0 || (LL_HOST_COPIES && ll_element_count(&array) == 1)))
            outcome = ll_convert(it->type, to, array.type, memcpy(&word, array.data, array.type.size), true);
        if (!LL_HOST_COPIES && family == 'i' && outcome == LL_CONVERTED && array.type.family == 'r')
            outcome = LL_INEXACT;
        if (outcome == LL_OUT_OF_RANGE)
            ll_fail(call, LL_OVERFLOW, "%s is out of range for %s", name, ll_host_type_name(it->type));
        if (outcome)
            ll_wrong(call, name,
                     family == 'i'   ? "an integer"
                     : family == 'r' ? "a real number"
                     : family == 'c' ? "a number"
                                     : "a logical",
                     value);
    }
}

static inline void ll_take_scalar(ll_call *call, const ll_parameter *it, const char *name, ll_value value, void *to)
{
    int64_t integer;
    int truth;
    if (it->type.family == 'r' && it->type.size == 8) {
        if (ll_host_real(value, to))
            return;
        if (ll_host_integer(value, &integer)) {
            *(double *)to = (double)integer;
            return;
        }
    } else if (it->type.family == 'i') {
        if (ll_host_integer(value, &integer) && ll_write_integer(it->type.size, to, integer))
            return;
    } else if (it->type.family == 'l' && (truth = ll_host_truth(value)) >= 0) {
        ll_write_integer(it->type.size, to, truth);
        return;
    }
    ll_take_odd_scalar(call, it, name, value, to);
}

static inline ll_value ll_give_scalar(ll_call *call, const ll_parameter *it, const void *from)
{
    if (it->type.family == 'r' && it->type.size == 8)
        return ll_host_new_real(call, *(const double *)from);
    if (it->type.family == 's')
        return ll_host_new_text(call, from, 1);
    const ll_type type = ll_host_type(it->type);
    ll_word word;
    if (ll_is_type(type, it->type))
        memcpy(&word, from, type.size);
    else if (ll_convert(type, &word, it->type, from, false))
        ll_not_converted(call, it->name, LL_INEXACT, type, it->type);
    return ll_host_new_scalar(call, type, &word);
}
