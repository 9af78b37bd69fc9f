/* ---- Objects of derived types, and class(*) ---- */

static void ll_end_extension(ll_object *object);

static bool ll_is_a(int class, int base)
{
    while (class >= 0 && class != base)
        class = ll_classes[class].base;
    return class >= 0;
}

/* The box behind a handle begins with the address of its object. */
static char *ll_place(int class, void *handle) { return ll_classes[class].is_struct ? handle : *(char **)handle; }

static ll_object *ll_need_object(ll_call *call, const char *name, int class, ll_value value)
{
    ll_object *object = ll_host_object(value);
    if (!object || (class >= 0 && object->handle && !ll_is_a(object->class, class))) {
        char wanted[256];
        snprintf(wanted, sizeof wanted, "a %s", ll_classes[class].name);
        ll_wrong(call, name, wanted, value);
    }
    if (!object->handle || object->pin.is_gone)
        ll_fail(call, LL_VALUE_ERROR, "%s has been freed", name);
    return object;
}

static int ll_dynamic_class(ll_call *call, int class, void *handle)
{
    for (int other = class + 1; other < LL_CLASS_COUNT; other++) {
        ll_class *it = &ll_classes[other];
        if (it->base != class || !it->cast)
            continue;
        it->caster = it->caster ? it->caster : ll_need_symbol(call, it->cast);
        class = ((void *(*)(void *))it->caster)(handle) ? other : class;
    }
    return class;
}

static void ll_attach(ll_object *object, int class, void *handle, bool is_borrowed)
{
    ll_clear_pin(&object->pin);
    object->handle = handle, object->class = class, object->is_borrowed = is_borrowed;
    object->owns_handle = !is_borrowed || !ll_classes[class].is_struct;
    if (handle)
        ll_set_pin(&object->pin, ll_place(class, handle));
}

/* With `holders`, the object belongs to Fortran, and may be a part of one of them. */
static ll_value ll_wrap(ll_call *call, int class, void *handle, ll_value holders)
{
    if (!handle)
        return ll_host_none();
    class = ll_dynamic_class(call, class, handle);
    const ll_value value = ll_host_new_object(call, class, NULL);
    ll_object *object = ll_host_object(value);
    ll_attach(object, class, handle, holders);
    if (holders && ll_host_length(holders) > 0) {
        ll_host_keep(call, value, LL_HOLDERS, 0, holders);
        object->holder = ll_host_object(ll_host_item(holders, 0)) ? ll_host_item(holders, 0) : NULL;
    }
    return value;
}

static void *ll_create(ll_call *call, int class)
{
    if (!ll_classes[class].create)
        ll_fail(call, LL_TYPE_ERROR, "%s is abstract, or no linked library defines it", ll_classes[class].name);
    return ll_run_function(call, ll_need_symbol(call, ll_classes[class].create), NULL, NULL, NULL);
}

static void *ll_copy_handle(ll_call *call, const ll_object *object)
{
    return ll_run_function(call, ll_need_symbol(call, ll_classes[object->class].copy), object->handle, NULL, NULL);
}

/* Runs its finalisers, unless Fortran has freed it already. */
static void ll_free_object(ll_call *call, ll_object *object)
{
    void *handle = object->handle;
    ll_class *class = &ll_classes[object->class];
    ll_clear_pin(&object->pin);
    object->handle = NULL;
    if (handle && object->owns_handle && (object->is_borrowed || !object->pin.is_gone)) {
        class->destroyer = class->destroyer ? class->destroyer : ll_need_symbol(call, class->destroy);
        ll_run_function(call, class->destroyer, handle, NULL, NULL);
    }
    ll_end_extension(object);
}

static void ll_take_object(ll_call *call, const ll_parameter *it, ll_argument *argument)
{
    if (it->flags & LL_MADE && !argument->given && !ll_is_replaced(it))
        argument->given = ll_wrap(call, it->link, ll_create(call, it->link), NULL);
    argument->output = argument->given;
    argument->cell.p = argument->given ? ll_need_object(call, it->name, it->link, argument->given)->handle : NULL;
    argument->address = ll_is_replaced(it) ? &argument->cell : argument->cell.p;
}

/* After a call that may have replaced an object. The one that was given now stands for the new one. */
static ll_value ll_give_replaced(ll_call *call, const ll_parameter *it, ll_argument *argument, ll_value holders)
{
    void *handle = argument->cell.p;
    ll_object *object = argument->given ? ll_host_object(argument->given) : NULL;
    if (!object)
        return ll_wrap(call, it->link, handle, holders);
    const int class = handle ? ll_dynamic_class(call, it->link, handle) : object->class;
    const bool is_same = handle && ll_place(class, handle) == object->pin.address && !object->pin.is_gone;
    if (class != object->class)
        ll_host_set_class(call, argument->given, class);
    ll_attach(object, class, handle, holders && (object->is_borrowed || !is_same));
    return handle ? argument->given : ll_host_none();
}

static int ll_order_addresses(const void *one, const void *other)
{
    return (*(char *const *)one > *(char *const *)other) - (*(char *const *)one < *(char *const *)other);
}

static void ll_take_objects(ll_call *call, const ll_parameter *it, ll_argument *argument)
{
    const ptrdiff_t least = ll_declared_length(call, it);
    argument->cell.p = NULL, argument->address = &argument->cell;
    if (!argument->given && ll_is_replaced(it))
        return;
    if (!argument->given) {
        if (least < 0)
            ll_fail(call, LL_TYPE_ERROR, "%s must be given, since its size is not known", it->name);
        argument->given = ll_host_new_list(call, least);
        for (ptrdiff_t at = 0, held = call->held_count; at < least; at++)
            ll_host_set_item(argument->given, at, ll_wrap(call, it->link, ll_create(call, it->link), NULL)),
                ll_host_release(call, (int)held);
    }
    const ptrdiff_t count = ll_host_length(argument->given);
    if (count < 0)
        ll_wrong(call, it->name, "a list of objects", argument->given);
    if (count < least || (it->flags & LL_EXACT && least >= 0 && count != least))
        ll_fail(call, LL_VALUE_ERROR, "%s must have %td objects, not %td", it->name, least, count);
    void **handles = ll_temporary_memory(call, 2 * (size_t)count * sizeof *handles, NULL), **sorted = handles + count;
    for (ptrdiff_t at = 0; at < count; at++) {
        const ll_object *object = ll_need_object(call, it->name, it->link, ll_host_item(argument->given, at));
        if (object->class != it->link || object->extension)
            ll_fail(call, LL_TYPE_ERROR, "each of %s must be a %s, and not an extension of it", it->name,
                    ll_classes[it->link].name);
        if (it->flags & LL_MOVED && object->is_borrowed)
            ll_fail(call, LL_VALUE_ERROR, "%s has a part of another object, which cannot be replaced here", it->name);
        handles[at] = object->handle, sorted[at] = object->pin.address;
    }
    if ((it->intent != LL_IN && it->holding == LL_PLAIN) || it->flags & LL_MOVED) {
        qsort(sorted, (size_t)count, sizeof *sorted, ll_order_addresses);
        for (ptrdiff_t at = 1; at < count; at++)
            if (sorted[at] == sorted[at - 1])
                ll_fail(call, LL_VALUE_ERROR, "%s has one object twice, and Fortran may write it", it->name);
    }
    argument->output = argument->given, argument->cell.p = handles, argument->length = (size_t)count;
    argument->address = ll_is_replaced(it) ? (void *)&argument->cell : handles;
}

/* What has moved counts as freed until it is back, which after a stop is never. */
static void ll_begin_move(ll_value given)
{
    if (ll_host_object(given))
        ll_host_object(given)->pin.is_gone = true;
    for (ptrdiff_t at = 0; !ll_host_object(given) && at < ll_host_length(given); at++)
        ll_begin_move(ll_host_item(given, at));
}

/* As in an array that cannot grow, each object that was given now stands for the element in its place, if there is one.
 */
static void ll_follow_move(ll_call *call, ll_value given, ll_value list)
{
    for (ptrdiff_t at = 0; at < ll_host_length(given); at++) {
        ll_object *old = ll_host_object(ll_host_item(given, at));
        old->pin.is_gone = false, ll_free_object(call, old);
        if (at >= ll_host_length(list))
            continue;
        ll_object *new = ll_host_object(ll_host_item(list, at));
        ll_attach(old, new->class, new->handle, false), ll_attach(new, new->class, NULL, false);
        ll_host_set_item(list, at, ll_host_item(given, at));
    }
}

static ll_value ll_give_objects(ll_call *call, const ll_parameter *it, ll_argument *argument, ll_value holders)
{
    void **handles = argument->cell.p;
    const ll_value list = handles ? ll_host_new_list(call, (ptrdiff_t)argument->length) : ll_host_none();
    for (size_t at = 0, held = (size_t)call->held_count; handles && at < argument->length; at++)
        ll_host_set_item(list, (ptrdiff_t)at, ll_wrap(call, it->link, handles[at], holders)),
            ll_host_release(call, (int)held);
    const bool are_parts = handles && holders;
    free(handles);
    if (it->flags & LL_MOVED && argument->given)
        ll_follow_move(call, argument->given, list);
    return are_parts ? ll_host_fixed_list(call, list) : list;
}

/* By the tags of linklens_any. */
static const ll_type ll_any_types[] = {{0, 0}, {'i', 4}, {'i', 8}, {'r', 4}, {'r', 8}, {'c', 8}, {'c', 16}, {'l', 4}};
enum { LL_ANY_TEXT = 8, LL_ANY_OPAQUE, LL_ANY_OBJECT };

/* What Fortran has no type for travels as a number, by which a callback gets it back. */
static struct {
    ll_value value;
    size_t number;
} ll_opaque[1024];
static size_t ll_opaque_count;

static void ll_forget_opaque(void *data)
{
    const size_t number = *(size_t *)data, at = number % LL_COUNT(ll_opaque);
    const ll_value value = ll_opaque[at].number == number ? ll_opaque[at].value : NULL;
    if (value)
        ll_opaque[at].value = NULL, ll_host_forget(value);
}

static int ll_any_tag(const ll_array *array)
{
    for (int tag = 1; tag < (int)LL_COUNT(ll_any_types); tag++)
        if (ll_is_type(array->type, ll_any_types[tag])
            || (array->type.family == 'l' && ll_any_types[tag].family == 'l'))
            return tag;
    return 0;
}

/* The type that Fortran is shown for an array of class(*), as a parameter. */
static ll_parameter ll_any_array(const ll_parameter *it, const ll_argument *argument)
{
    ll_parameter plain = *it;
    plain.form = LL_ARRAY,
    plain.type = argument->any.tag == LL_ANY_TEXT ? (ll_type){'s', 1} : ll_any_types[argument->any.tag];
    return plain;
}

static void ll_take_any_array(ll_call *call, const ll_parameter *it, ll_argument *argument)
{
    argument->is_viewed = ll_host_array(call, it, argument->given, &argument->own);
    int tag = argument->is_viewed ? ll_any_tag(&argument->own) : LL_ANY_TEXT;
    if (tag == 2 && argument->own.is_loose) {
        ll_temporary_array(call, &argument->seen, &argument->own, ll_any_types[1]);
        tag = ll_copy(call, NULL, &argument->seen, &argument->own) ? 2 : 1;
    }
    if (!(argument->any.tag = tag))
        ll_wrong(call, it->name, "an array of numbers, logicals or strings", argument->given);
    const ll_parameter plain = ll_any_array(it, argument);
    (tag == LL_ANY_TEXT ? ll_take_strings : ll_take_array)(call, &plain, argument);
    argument->any.data = argument->address, argument->any.length = argument->length;
    for (int at = 0; at < it->rank; at++)
        argument->any.extent[at] = at < argument->seen.rank ? (size_t)argument->seen.extent[at] : 1;
}

static void ll_take_any(ll_call *call, const ll_parameter *it, ll_argument *argument)
{
    const ll_value value = argument->given ? argument->given : ll_host_none();
    const ll_object *object = ll_host_object(value);
    const char *text = NULL;
    ll_array *const array = &argument->own;
    argument->any.length = 0, argument->any.data = &argument->cell;
    if (it->rank) {
        ll_take_any_array(call, it, argument);
    } else if (object && !ll_classes[object->class].is_struct) {
        argument->any.tag = LL_ANY_OBJECT, argument->any.data = ll_need_object(call, it->name, -1, value)->handle;
    } else if (ll_host_text(call, value, &text, &argument->any.length)) {
        argument->any.tag = LL_ANY_TEXT;
        argument->any.data = memcpy(ll_temporary_memory(call, argument->any.length, NULL), text, argument->any.length);
    } else if (ll_host_length(value) < 0 && ll_host_array(call, it, value, array) && ll_element_count(array) == 1
               && array->rank <= LL_HOST_COPIES) {
        if (!(argument->any.tag = ll_any_tag(array)))
            ll_fail(call, LL_TYPE_ERROR, "%s cannot be %s", it->name, ll_host_type_name(array->type));
        if (argument->any.tag == 2 && array->is_loose
            && !ll_convert(ll_any_types[1], &argument->cell, array->type, array->data, false))
            argument->any.tag = 1;
        ll_convert(ll_any_types[argument->any.tag], &argument->cell, array->type, array->data, false);
        if (array->is_own && array->is_writable && ll_is_type(array->type, ll_any_types[argument->any.tag])
            && !LL_HOST_COPIES)
            argument->any.data = array->data;
    } else {
        size_t number = argument->cell.n = ++ll_opaque_count, oldest = ll_opaque[number % LL_COUNT(ll_opaque)].number;
        ll_forget_opaque(&oldest), ll_host_retain(value);
        ll_opaque[number % LL_COUNT(ll_opaque)].value = value, ll_opaque[number % LL_COUNT(ll_opaque)].number = number;
        if (!it->keep)
            *(size_t *)ll_temporary_memory(call, sizeof number, ll_forget_opaque) = number;
        argument->any.tag = LL_ANY_OPAQUE;
    }
    if (it->intent != LL_IN && !it->rank && argument->any.tag <= LL_ANY_TEXT
        && (argument->any.tag == LL_ANY_TEXT || argument->any.data == &argument->cell))
        argument->before = argument->any.tag == LL_ANY_TEXT ? (ll_word){(void *)text} : argument->cell,
        argument->is_watched = true;
    /* Fortran may keep a pointer to a target, which must then outlive the call. */
    if (it->keep && !it->rank && argument->any.tag != LL_ANY_OBJECT && argument->any.data != array->data) {
        size_t size = argument->any.tag == LL_ANY_TEXT ? argument->any.length : sizeof argument->cell;
        argument->given = ll_host_new_buffer(call, size);
        argument->any.data = memcpy(ll_host_buffer(call, argument->given, &size), argument->any.data, size);
    }
    argument->address = &argument->any;
}

static ll_value ll_give_any(ll_call *call, const ll_parameter *it, const void *address)
{
    const struct {
        int tag;
        void *data;
        size_t length;
    } *any = address;
    if (any->tag == LL_ANY_TEXT)
        return ll_host_new_text(call, any->data, any->length);
    if (any->tag != LL_ANY_OPAQUE)
        return any->tag ? ll_give_scalar(call, &(ll_parameter){it->name, .type = ll_any_types[any->tag]}, any->data)
                        : ll_host_none();
    const size_t number = *(size_t *)any->data, at = number % LL_COUNT(ll_opaque);
    if (ll_opaque[at].number != number || !ll_opaque[at].value)
        ll_fail(call, LL_RUNTIME_ERROR, "%s was given to the library by an earlier call, and is no longer kept",
                it->name);
    return ll_host_borrow(call, ll_opaque[at].value);
}
