/* ---- A short way for a call whose values are just what Fortran takes ----

   It converts nothing and refuses nothing: whatever needs a decision goes the usual way. */

static inline bool ll_take_exact_scalar(const ll_parameter *it, ll_value value, ll_word *cell)
{
    int64_t integer;
    if (it->type.family == 'r')
        return it->type.size == 8 && ll_host_real(value, &cell->r8);
    return it->type.family == 'i' && ll_host_integer(value, &integer) && ll_write_integer(it->type.size, cell, integer);
}

/* `unset` has a bit for each size that is left out and not yet known. */
static inline bool ll_has_exact_shape(const ll_parameter *parameters, const ll_parameter *it, const ll_array *array,
                                      ll_word *cells, uint32_t *unset)
{
    const int64_t *code = ll_code + it->extents;
    for (int at = 0; at < it->rank && *code != LL_ASSUMED; at++, code += *code == LL_NUMBER ? 2 : 3) {
        if (*code == LL_VALUE_OF && *unset >> code[1] & 1)
            ll_write_integer(parameters[code[1]].type.size, &cells[code[1]], array->extent[at]),
                *unset ^= 1u << code[1];
        if (*code == LL_NUMBER
                ? code[1] != array->extent[at]
                : *code != LL_VALUE_OF
                      || ll_read_integer(parameters[code[1]].type.size, &cells[code[1]]) != array->extent[at])
            return false;
    }
    return ll_is_packed(array);
}

/* False if nothing has been done. */
static inline bool ll_call_quickly(ll_call *call, ll_routine *routine, const ll_values *given,
                                   ll_value volatile *output)
{
    const ll_signature *const signature = &routine->signature;
    const ll_parameter *const parameters = signature->parameters;
    const int count = signature->count;
    const bool leaves_sizes = given->count != count;
    ll_word cells[LL_MOST_QUICK], before[LL_MOST_QUICK], words[LL_MOST_QUICK], result;
    ll_descriptor descriptors[LL_MOST_QUICK];
    ll_value values[LL_MOST_QUICK];
    uint32_t unset = 0, arrays = 0, watched = 0;
    int next = 0;
    for (int at = 0; at < count; at++) {
        const ll_parameter *it = &parameters[at];
        words[at].p = &cells[at];
        if (leaves_sizes && it->fixer >= 0)
            unset |= 1u << at;
        else if (next == given->count)
            return false;
        else if (!ll_is_scalar(it))
            values[at] = given->values[next++], arrays |= 1u << at;
        else if (!ll_take_exact_scalar(it, given->values[next++], &cells[at]))
            return false;
    }
    for (; arrays; arrays &= arrays - 1) {
        const int at = __builtin_ctz(arrays);
        const ll_parameter *it = &parameters[at];
        ll_array array;
        if (!ll_host_own_array(values[at], &array) || !ll_is_type(array.type, it->type) || array.rank != it->rank
            || !ll_is_regular(&array) || (it->intent != LL_IN && !array.is_writable)
            || (it->form == LL_ARRAY && !ll_has_exact_shape(parameters, it, &array, cells, &unset)))
            return false;
        words[at].p = array.data;
        if (it->form == LL_DESCRIBED)
            ll_describe(words[at].p = &descriptors[at], &array, it->type.size, LL_PLAIN);
    }
    if (next != given->count || unset)
        return false;
    for (int at = 0; at < count; at++)
        if (parameters[at].form == LL_VALUE)
            words[at].i8 = cells[at].i8;
        else if (parameters[at].form == LL_REFERENCE && parameters[at].intent != LL_IN)
            before[at].i8 = cells[at].i8, watched |= 1u << at;

    ll_run(call, routine, routine->invoke, routine->function, words, &result);
    for (; watched; watched &= watched - 1) {
        const int at = __builtin_ctz(watched), size = parameters[at].type.size;
        if (ll_read_integer(size, &before[at]) != ll_read_integer(size, &cells[at]))
            ll_warn_of_change(call, &parameters[at]);
    }
    *output = signature->has_result ? ll_give_scalar(call, &parameters[count], &result) : NULL;
    return true;
}
