/* ---- Arrays of numbers and logicals ---- */

static inline bool ll_is_replaced(const ll_parameter *it)
{
    return (it->holding != LL_PLAIN || it->form == LL_NEW_TEXT) && it->intent != LL_IN;
}

/* The CFI_type_ code. The shim takes a wide logical as an integer. */
static inline int ll_type_code(ll_type type)
{
    const int part = type.family == 'c' ? type.size / 2 : type.size;
    const char family = type.family == 'l' && type.size > 1 ? 'i' : type.family;
#if LL_GFORTRAN
    const int kind = (part == 16 && LDBL_MANT_DIG == 64 ? 10 : part) << 8;
    return family == 'r'   ? 3 + kind
           : family == 'i' ? 1 + kind
           : family == 'c' ? 4 + kind
           : family == 'l' ? 2 + kind
           : family == 's' ? 5 + kind
           : family == 'p' ? 7
                           : -1;
#else
    const int real = part == 4 ? 27 : part == 8 ? 28 : 30;
    return family == 'r'   ? real
           : family == 'i' ? 7 + __builtin_ctz((unsigned)part)
           : family == 'c' ? real + 7
           : family == 'l' ? 39
           : family == 's' ? 40
           : family == 'p' ? 41
                           : -1;
#endif
}

static inline void ll_describe(ll_descriptor *to, const ll_array *array, size_t size, int holding)
{
    static const unsigned char attributes[2][3] = {{0, 2, 1}, {2, 1, 0}};
    ptrdiff_t step = (ptrdiff_t)size;
    to->base = array->data, to->size = size, to->version = LL_CFI_VERSION, to->rank = (signed char)array->rank;
    to->attribute = attributes[LL_GFORTRAN][holding], to->type = ll_type_code(array->type);
#if !LL_GFORTRAN
    to->extra = 0;
#endif
    for (int at = 0; at < array->rank; at++) {
        to->dimension[at].lower = holding == LL_PLAIN ? 0 : array->has_lower ? array->lower[at] : 1;
        to->dimension[at].extent = array->extent[at];
        /* A dimension of one element may come with any stride, but Fortran looks at it to tell what is contiguous. */
        to->dimension[at].stride = array->extent[at] > 1 ? array->stride[at] : step;
        step *= array->extent[at] ? array->extent[at] : 1;
    }
}

static void ll_read_descriptor(ll_array *array, const ll_descriptor *from, const ll_parameter *it)
{
    array->data = from->base, array->type = it->type, array->rank = it->rank,
    array->is_writable = !(it->flags & LL_FROZEN);
    array->is_own = array->is_loose = array->has_lower = false;
    for (int at = 0; from->base && at < it->rank; at++) {
        array->extent[at] = from->dimension[at].extent > 0 ? from->dimension[at].extent : 0;
        array->stride[at] = from->dimension[at].stride, array->lower[at] = from->dimension[at].lower;
        array->has_lower |= it->holding != LL_PLAIN && array->lower[at] != 1;
    }
}

/* An allocatable or a pointer that holds nothing. */
static void ll_describe_nothing(const ll_parameter *it, ll_argument *argument)
{
    memset(&argument->seen, 0, sizeof argument->seen);
    argument->seen.type = it->type, argument->seen.rank = it->rank;
    ll_describe(argument->address = &argument->descriptor, &argument->seen, it->type.size, it->holding);
}

/* A new array of the host's with the same values. */
static ll_value ll_give_copy(ll_call *call, const char *name, const ll_array *from, ll_array *made)
{
    ll_copy_shape(made, from, ll_host_type(from->type));
    const ll_value value = ll_host_new_array(call, made, false);
    ll_copy(call, name, made, from);
    return value;
}

static void ll_temporary_array(ll_call *call, ll_array *array, const ll_array *shape, ll_type type)
{
    ll_copy_shape(array, shape, type), ll_pack(array, type.size);
    array->data = ll_temporary_memory(call, ll_element_count(array) * type.size, NULL);
}

LL_FAILS void ll_wrong_array(ll_call *call, const ll_parameter *it, ll_value value, bool is_written)
{
    char wanted[128] = "";
    ll_append(wanted, sizeof wanted, "%s of %s", is_written ? "a NumPy array" : "an array",
              ll_host_type_name(it->type));
    if (it->rank >= 0)
        ll_append(wanted, sizeof wanted, " with rank %d", it->rank);
    ll_append(wanted, sizeof wanted, "%s", is_written ? ", which Fortran may write" : "");
    ll_wrong(call, it->name, wanted, value);
}

static inline void ll_view(ll_call *call, const ll_parameter *it, ll_argument *argument)
{
    if (!argument->is_viewed && !ll_host_array(call, it, argument->given, &argument->own))
        ll_wrong_array(call, it, argument->given, false);
    argument->is_viewed = true;
}

/* An output of this shape, filled with zeros. */
static void ll_make_array(ll_call *call, const ll_parameter *it, ll_argument *argument, const ll_array *shape,
                          bool is_row_major)
{
    ll_copy_shape(&argument->own, shape, ll_host_type(it->type));
    argument->output = ll_host_new_array(call, &argument->own, is_row_major);
    argument->is_copy = !ll_is_type(argument->own.type, it->type);
    if (argument->is_copy) {
        ll_temporary_array(call, &argument->seen, shape, it->type);
        memset(argument->seen.data, 0, ll_element_count(shape) * it->type.size);
    } else {
        argument->seen = argument->own;
    }
}

/* For an array that Fortran cannot use as it lies. */
LL_COLD void ll_lend_copy(ll_call *call, const ll_parameter *it, ll_argument *argument, ll_type type, bool is_fenced)
{
    ll_array *const own = &argument->own, *const seen = &argument->seen;
    const bool is_allocated = it->holding == LL_ALLOCATABLE && it->intent != LL_IN;
    const size_t count = ll_element_count(own);
    ll_copy_shape(seen, own, type), ll_pack(seen, type.size);
    seen->data = is_fenced ? ll_fenced_memory(call, it->name, count, type.size)
                           : ll_temporary_memory(call, count * type.size, NULL);
    ll_copy(call, it->name, seen, own);
    size_t bytes = count * type.size;
    if (is_allocated)
        seen->data = memcpy(ll_allocate(call, bytes), seen->data, bytes);
    else if (it->keep
             || it->flags & LL_HOLDER) /* Fortran may keep a pointer to a target, which must then outlive the call. */
        seen->data = memcpy(ll_host_buffer(call, argument->given = ll_host_new_buffer(call, bytes), &bytes), seen->data,
                            count * type.size);
    argument->is_copy = it->intent != LL_IN && !ll_is_replaced(it);
}

static inline void ll_take_array(ll_call *call, const ll_parameter *it, ll_argument *argument)
{
    ll_array declared, *const own = &argument->own, *const seen = &argument->seen;
    const ptrdiff_t least = it->form == LL_ARRAY ? ll_declared_shape(call, it, &declared) : 0;
    if (LL_UNLIKELY(!argument->given)) {
        if (least < 0)
            ll_fail(call, LL_TYPE_ERROR, "%s must be given, since its size is not known", it->name);
        ll_make_array(call, it, argument, &declared, false);
        argument->address = seen->data;
        return;
    }
    ll_view(call, it, argument);
    if (!ll_has_rank(it, &declared, own))
        ll_wrong_array(call, it, argument->given, false);
    if (it->form == LL_ARRAY)
        ll_check_shape(call, it, &declared, own);

    const ll_type type = it->type.family == 'u' ? own->type : it->type;
    const bool is_written = it->intent != LL_IN && it->holding != LL_ALLOCATABLE;
    const bool is_stored =
        ll_is_type(own->type, type)
        || (own->type.size == type.size
            && ((own->type.family == 'i' && type.family == 'l') || (own->type.family == 'n' && type.family == 'p')));
    if (is_written && !LL_HOST_COPIES && it->holding == LL_PLAIN) {
        if (!own->is_own || !(is_stored || (own->type.family == 'l' && type.family == 'l')))
            ll_wrong_array(call, it, argument->given, true);
        if (!own->is_writable)
            ll_fail(call, LL_VALUE_ERROR, "%s is read-only, and Fortran may write it", it->name);
        argument->output = argument->given;
    }
    const bool is_fenced = least == LL_UNKNOWN_SIZE && !it->keep;
    const bool must_be_packed = it->form == LL_ARRAY || it->holding == LL_ALLOCATABLE;
    if (LL_UNLIKELY(!is_stored || is_fenced || (it->flags & LL_HOLDER && !own->is_own) || !ll_is_regular(own)
                    || (must_be_packed && !ll_is_packed(own))
                    || (it->intent != LL_IN && (LL_HOST_COPIES || it->holding == LL_ALLOCATABLE)))) {
        ll_lend_copy(call, it, argument, type, is_fenced);
    } else {
        ll_copy_shape(seen, own, type), seen->data = own->data;
        for (int at = 0; at < own->rank; at++)
            seen->stride[at] = own->stride[at];
    }
    if (LL_UNLIKELY(it->holding == LL_POINTER && it->intent != LL_IN
                    && !(own->is_fortrans && seen->data == own->data))) {
        ll_pin *pin = ll_temporary_memory(call, sizeof *pin, ll_clear_pin);
        pin->is_foreign = true, ll_set_pin(pin, seen->data);
    }
    argument->address = seen->data;
    if (it->form == LL_DESCRIBED)
        ll_describe(argument->address = &argument->descriptor, seen, type.size, it->holding);
}

/* After the call, for an array of which Fortran had a copy. */
LL_COLD void ll_copy_back(ll_call *call, const ll_parameter *it, ll_argument *argument)
{
    if (!argument->output)
        argument->output = ll_give_copy(call, it->name, &argument->seen, &argument->own);
    else
        ll_copy(call, it->name, &argument->own, &argument->seen);
}

/* Takes over what Fortran allocated, or shows what it points to. */
static ll_value ll_give_array(ll_call *call, const ll_parameter *it, const ll_array *array, ll_value holders)
{
    const bool is_owned = it->holding == LL_ALLOCATABLE, is_as_stored = ll_is_type(ll_host_type(it->type), it->type);
    ll_value value = array->rank && is_as_stored ? ll_host_view(call, array, is_owned, holders) : NULL;
    if (value)
        return value;
    ll_array made;
    value = array->rank ? ll_give_copy(call, it->name, array, &made) : ll_give_scalar(call, it, array->data);
    if (array->rank && (it->flags & LL_FROZEN || !is_owned))
        ll_host_freeze(value);
    if (is_owned)
        ll_free_given(array->data);
    return value;
}
