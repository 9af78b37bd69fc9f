/* ---- Bounds and lengths, from the arguments that are ready ---- */

/* What stands for `*`, and for what only Fortran can compute. */
#define LL_ANY_SIZE (-1)
#define LL_UNKNOWN_SIZE (-2)

LL_COLD int64_t ll_probe(ll_call *call, ll_routine *routine, void *handle)
{
    ll_word words[] = {{handle}}, result;
    routine->function = routine->function ? routine->function : ll_need_symbol(call, routine->symbol);
    /* It only reads, and a callback's arguments may need it. */
    routine->invoke(routine->function, words, &result);
    return result.i8;
}

static int64_t ll_evaluate(ll_call *call, const int64_t **code, bool *is_known)
{
    const int operation = (int)*(*code)++;
    if (operation == LL_NUMBER)
        return *(*code)++;
    if (operation <= LL_UNKNOWN)
        return *is_known = false;
    if (operation <= LL_PROBE) {
        const int64_t at = *(*code)++, detail = *(*code)++;
        if (at < 0)
            return ll_probe(call, &ll_routines[detail], NULL);
        const ll_argument *of = &call->arguments[at];
        const ll_parameter *it = &call->signature->parameters[at];
        if (!of->is_ready || !of->address)
            return *is_known = false;
        switch (operation) {
        case LL_VALUE_OF: return ll_read_integer(it->type.size, of->address);
        case LL_SIZE_OF: return (int64_t)ll_element_count(&of->seen);
        case LL_EXTENT_OF: return of->seen.extent[detail];
        case LL_LENGTH_OF: return (int64_t)of->length;
        case LL_TRIMMED_OF: return ll_trimmed(of->address, of->length);
        case LL_PROBE: return ll_probe(call, &ll_routines[detail], of->address);
        default:
            if (detail >= of->seen.extent[0])
                ll_fail(call, LL_VALUE_ERROR, "%s must have at least %d elements", it->name, (int)detail + 1);
            return ll_read_integer(it->type.size, of->seen.data + detail * of->seen.stride[0]);
        }
    }
    const int64_t left = ll_evaluate(call, code, is_known);
    if (operation == LL_ABS)
        return left < 0 ? -left : left;
    const int64_t right = ll_evaluate(call, code, is_known);
    int64_t value = 1;
    bool overflows = false;
    switch (operation) {
    case LL_ADD: overflows = __builtin_add_overflow(left, right, &value); break;
    case LL_SUBTRACT: overflows = __builtin_sub_overflow(left, right, &value); break;
    case LL_MULTIPLY: overflows = __builtin_mul_overflow(left, right, &value); break;
    case LL_MAX: return left > right ? left : right;
    case LL_MIN: return left < right ? left : right;
    case LL_POWER:
        for (int64_t count = right > 64 ? 64 + right % 2 : right; count > 0; count--)
            overflows |= __builtin_mul_overflow(value, left, &value);
        value = right < 0 && left != 1 ? 0 : value;
        break;
    default:
        overflows = right == 0 || left == INT64_MIN;
        value = overflows ? 0 : operation == LL_DIVIDE ? left / right : left % right;
    }
    if (overflows && *is_known)
        ll_fail(call, LL_VALUE_ERROR, "these arguments give a bound that overflows, or divides by zero");
    return value;
}

/* An extent or a length. */
static inline ptrdiff_t ll_size(ll_call *call, const int64_t **code)
{
    if (**code == LL_ASSUMED)
        return ++*code, LL_ANY_SIZE;
    bool is_known = true;
    const int64_t value = ll_evaluate(call, code, &is_known);
    return !is_known ? LL_UNKNOWN_SIZE : value < 0 ? 0 : value;
}

static ptrdiff_t ll_declared_length(ll_call *call, const ll_parameter *it)
{
    const int64_t *code = ll_code + it->length;
    return ll_size(call, &code);
}

/* Gives the least of the extents, which is negative unless all are known. */
static inline ptrdiff_t ll_declared_shape(ll_call *call, const ll_parameter *it, ll_array *shape)
{
    const int64_t *code = ll_code + it->extents;
    ptrdiff_t least = 0;
    shape->rank = it->rank, shape->has_lower = false;
    for (int at = 0; at < it->rank; at++)
        shape->extent[at] = ll_size(call, &code), least = shape->extent[at] < least ? shape->extent[at] : least;
    return least;
}

LL_COLD void ll_spell_shape(char *text, size_t room, const ll_array *shape)
{
    snprintf(text, room, "(");
    for (int at = 0; at < shape->rank; at++)
        ll_append(text, room, shape->extent[at] < 0 ? "%s*" : "%s%td", at ? ", " : "", shape->extent[at]);
    ll_append(text, room, ")");
}

LL_FAILS void ll_wrong_shape(ll_call *call, const char *name, const ll_array *wanted, const ll_array *given)
{
    char one[256], other[256];
    ll_spell_shape(one, sizeof one, wanted), ll_spell_shape(other, sizeof other, given);
    ll_fail(call, LL_VALUE_ERROR, "%s must have the shape %s, not %s", name, one, other);
}

static void ll_need_shape(ll_call *call, const char *name, const ll_array *wanted, const ll_array *given)
{
    if (wanted->rank != given->rank
        || memcmp(wanted->extent, given->extent, (size_t)wanted->rank * sizeof *wanted->extent) != 0)
        ll_wrong_shape(call, name, wanted, given);
}

/* Whether the last extent is a size that another array has fixed. More elements would then be silently left out. */
LL_COLD bool ll_ends_in_inferred_size(ll_call *call, const ll_parameter *it)
{
    const int64_t *code = ll_code + it->extents;
    for (int at = 1; at < it->rank; at++)
        ll_size(call, &code);
    return code[0] == LL_VALUE_OF && call->arguments[code[1]].is_inferred;
}

/* The last extent may be greater than the declared one. */
static inline void ll_check_shape(ll_call *call, const ll_parameter *it, const ll_array *declared,
                                  const ll_array *given)
{
    for (int at = 0; at < declared->rank && at < given->rank; at++) {
        const ptrdiff_t wanted = declared->extent[at], extent = given->extent[at];
        if (LL_UNLIKELY(wanted >= 0 && extent != wanted)
            && (extent < wanted || it->flags & LL_EXACT
                || (at + 1 < given->rank ? ll_element_count(given) > 0 : ll_ends_in_inferred_size(call, it))))
            ll_wrong_shape(call, it->name, declared, given);
    }
}

/* A vector is the one column of `b(ldb, *)`, or all its columns. */
static inline bool ll_has_rank(const ll_parameter *it, const ll_array *declared, ll_array *given)
{
    if (LL_HOST_COPIES && it->rank == 0 && ll_element_count(given) == 1)
        given->rank = 0;
    if (given->rank == it->rank || it->rank < 0 || (it->form == LL_ARRAY && it->type.family == 'u'))
        return true;
    const ptrdiff_t last = it->form == LL_ARRAY && it->rank > 1 ? declared->extent[it->rank - 1] : 0;
    return given->rank == it->rank - 1 && (last < 0 || last == 1);
}
