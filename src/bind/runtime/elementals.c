/* ---- Elemental procedures over arrays, which broadcast ---- */

/* Notes in `is_viewed` the arguments that are arrays of numbers. */
static bool ll_is_over_arrays(ll_call *call)
{
    bool has_arrays = false;
    for (int at = 0; at < call->signature->count; at++) {
        const ll_parameter *it = &call->signature->parameters[at];
        ll_argument *argument = &call->arguments[at];
        const ll_value given = argument->given;
        const char *text;
        size_t length;
        int64_t integer;
        double real;
        if (!given || it->intent == LL_OUT || ll_host_real(given, &real) || ll_host_integer(given, &integer)
            || ll_host_is_none(given))
            continue;
        if (ll_is_scalar(it) && it->type.family != 's')
            has_arrays |= argument->is_viewed =
                ll_host_array(call, it, given, &argument->own) && argument->own.rank > 0
                && !(LL_HOST_COPIES && argument->own.rank == 1 && argument->own.extent[0] == 1);
        else if (!ll_host_object(given) && !ll_host_text(call, given, &text, &length))
            has_arrays |= argument->is_inferred =
                ll_host_length(given) >= 0 || ll_host_strings(call, given, &argument->own);
    }
    return has_arrays;
}

/* As in NumPy, extents match from the last, and one of 1 stretches. A host of whole values wants equal shapes. */
static void ll_widen(ll_call *call, const char *name, ll_array *shape, const ll_array *array)
{
    if (LL_HOST_COPIES && shape->rank)
        ll_need_shape(call, name, shape, array);
    const int more = array->rank - shape->rank;
    if (more > 0) {
        memmove(shape->extent + more, shape->extent, (size_t)shape->rank * sizeof *shape->extent);
        memcpy(shape->extent, array->extent, (size_t)more * sizeof *shape->extent);
        shape->rank = array->rank;
    }
    for (int at = 0; at < array->rank; at++) {
        ptrdiff_t *extent = &shape->extent[shape->rank - array->rank + at];
        if (*extent != array->extent[at] && *extent != 1 && array->extent[at] != 1)
            ll_wrong_shape(call, name, shape, array);
        *extent = *extent == 1 ? array->extent[at] : *extent;
    }
}

/* Makes an array step through a wider shape. */
static ll_array ll_stretched(const ll_array *array, const ll_array *shape)
{
    ll_array wide = *shape;
    wide.data = array->data, wide.type = array->type;
    for (int at = 0, own = array->rank - shape->rank; at < shape->rank; at++, own++)
        wide.stride[at] = own >= 0 && array->extent[own] > 1 ? array->stride[own] : 0;
    return wide;
}

typedef struct {
    const ll_routine *routine;
    const ll_array *shape, *arrays;
    const int *places;
    int count, inner;
} ll_loop;

static void ll_invoke_each(void *data, ll_word *words, ll_word *result)
{
    const ll_loop *loop = data;
    const ll_parameter *const parameters = loop->routine->signature.parameters;
    ptrdiff_t index[LL_MOST_RANK] = {0};
    char *elements[loop->count];
    do {
        for (int at = 0; at < loop->count; at++)
            elements[at] = ll_element(&loop->arrays[at], index);
        for (ptrdiff_t left = loop->shape->extent[loop->inner]; left > 0; left--) {
            char *stored = NULL;
            for (int at = 0; at < loop->count; elements[at] += loop->arrays[at].stride[loop->inner], at++) {
                const ll_parameter *it = &parameters[loop->places[at]];
                if (it->word < 0)
                    stored = elements[at];
                else if (it->form == LL_REFERENCE)
                    words[it->word].p = elements[at];
                else
                    it->type.size == 8 ? memcpy(&words[it->word], elements[at], 8)
                                       : memcpy(&words[it->word], elements[at], it->type.size);
            }
            loop->routine->invoke(loop->routine->function, words, result);
            const size_t size = loop->arrays[loop->count - 1].type.size;
            if (stored)
                size == 8 ? memcpy(stored, result, 8) : memcpy(stored, result, size);
        }
    } while (ll_step(loop->shape, index, loop->inner));
}

static ll_value ll_call_elemental(ll_call *call, ll_routine *routine)
{
    ll_signature signature = routine->signature;
    const int all = signature.count + signature.has_result;
    ll_parameter parameters[all];
    ll_array shape = {0}, arrays[all];
    int places[all];
    ll_word words[signature.words + 1];
    ll_loop loop = {routine, &shape, arrays, places, 0, 0};
    bool is_row_major = false;
    for (int at = 0; at < all; at++) {
        const ll_parameter *it = &signature.parameters[at];
        const ll_array *own = &call->arguments[at].own;
        if (call->arguments[at].is_inferred || (it->intent != LL_IN && (!ll_is_scalar(it) || it->type.family == 's')))
            return ll_host_each(call, routine);
        if (call->arguments[at].is_viewed)
            ll_widen(call, it->name, &shape, own),
                is_row_major |= own->rank > 1 && own->stride[0] > own->stride[own->rank - 1];
    }
    signature.parameters = memcpy(parameters, signature.parameters, sizeof parameters), call->signature = &signature;

    for (int at = 0; at < all; at++) {
        ll_parameter *it = &parameters[at];
        ll_argument *argument = &call->arguments[at];
        if (argument->is_viewed) {
            if (it->intent != LL_IN)
                ll_need_shape(call, it->name, &shape, &argument->own);
            /* They are converted as their scalars would be. */
            argument->own.is_loose = true, it->form = LL_DESCRIBED, it->rank = -1;
            ll_take_array(call, it, argument);
        } else {
            ll_take(call, it, argument, words);
            if (it->intent == LL_IN || !argument->address)
                continue;
            const ll_array first = ll_stretched(&(ll_array){.data = argument->address, .type = it->type}, &shape);
            it->form = LL_ARRAY;
            ll_make_array(call, it, argument, &shape, is_row_major);
            if (it->intent != LL_OUT)
                ll_copy(call, it->name, &argument->seen, &first);
        }
        places[loop.count] = at, arrays[loop.count++] = ll_stretched(&argument->seen, &shape);
    }
    loop.inner = is_row_major ? shape.rank - 1 : 0;
    if (ll_element_count(&shape) > 0)
        ll_run(call, routine, ll_invoke_each, &loop, words, &call->arguments[signature.count].cell);
    const ll_value outputs = ll_give_outputs(call, routine);
    call->signature = &routine->signature;
    return outputs;
}
