/* ---- Overrides. The shim extends a type by bindings that ask here what to call. ---- */

typedef struct ll_extension {
    const ll_object *object;
    /* The component by which an object, and each copy that Fortran makes of it, names this. */
    int64_t *origin;
    size_t number;
    /* The binding whose inherited procedure is wanted next, as for super(). */
    const char *bypassed;
    ll_lease *leases[];
} ll_extension;

/* By number, from 1. No number is used twice. */
static ll_extension **ll_extensions;
static size_t ll_extension_count;

static void ll_end_extension(ll_object *object)
{
    if (object->extension && object->extension->object == object)
        ll_extensions[object->extension->number] = NULL, free(object->extension);
    object->extension = NULL;
}

static void *ll_find_override(int64_t *origin, int number)
{
    /* An intent(out) argument loses its number, but stays where it was. */
    for (size_t at = ll_extension_count; !*origin && at > 0; at--)
        *origin = ll_extensions[at] && ll_extensions[at]->origin == origin ? (int64_t)at : 0;
    ll_extension *extension = *origin > 0 && (size_t)*origin <= ll_extension_count ? ll_extensions[*origin] : NULL;
    ll_override *it = &ll_overrides[number];
    const ll_lease *lease =
        extension ? extension->leases[number - ll_classes[extension->object->class].first_override] : NULL;
    const bool is_bypassed = extension && extension->bypassed && strcmp(extension->bypassed, it->binding) == 0;
    if (is_bypassed)
        extension->bypassed = NULL;
    else if (lease && lease->thunk)
        return lease->thunk->code;
    if (!it->function && it->inherited)
        it->function = ll_symbol(it->inherited);
    if (!extension || !it->function) {
        ll_stop(1, "%s cannot be called: %s", it->binding,
                extension ? "it is deferred" : "the object that overrides it has been freed");
        ll_next_abort();
    }
    return it->function;
}

/* Makes an object call these functions, of which there is one or none for each override of its class. If it has no
   handle yet it gets a new one. `copied` is what it is a copy of, if that was extended already. */
LL_COLD void ll_extend(ll_call *call, ll_value value, int class, ll_value functions, const ll_object *copied)
{
    const ll_class *it = &ll_classes[class];
    ll_object *object = ll_host_object(value);
    int64_t *origin = NULL;
    if (copied) {
        origin = (int64_t *)(object->pin.address
                             + ((char *)copied->extension->origin - copied->extension->object->pin.address));
    } else {
        void *handle =
            ll_run_function(call, ll_need_symbol(call, it->extend), object->handle, (void *)ll_find_override, &origin);
        ll_free_object(call, object);
        ll_attach(object, class, handle, false);
    }
    const size_t size = sizeof(ll_extension) + (size_t)it->override_count * sizeof(ll_lease *),
                 count = ll_extension_count;
    /* The table doubles. An old one stays, since a thread of Fortran's may be reading it. */
    if ((count & (count + 1)) == 0) {
        ll_extension **grown = ll_allocate(call, 2 * (count + 1) * sizeof *grown);
        grown[0] = (ll_extension *)ll_extensions;
        ll_extensions = count ? (memcpy(grown + 1, ll_extensions + 1, count * sizeof *grown), grown) : grown;
    }
    ll_extension *extension = object->extension = ll_extensions[count + 1] = memset(ll_allocate(call, size), 0, size);
    extension->object = object, extension->origin = origin,
    *origin = (int64_t)(extension->number = ++ll_extension_count);
    for (int at = 0; at < it->override_count; at++) {
        const ll_override *override = &ll_overrides[it->first_override + at];
        if (ll_host_is_none(ll_host_item(functions, at)))
            continue;
        ll_lease *lease = ll_host_new_lease(call, ll_host_item(functions, at), value);
        ll_start_lease(call, lease, &ll_interfaces[override->interface], override->binding);
        ll_host_keep(call, value, LL_LEASES, (uintptr_t)lease->value, lease->value);
        extension->leases[at] = lease, object->keeps = true;
    }
}
