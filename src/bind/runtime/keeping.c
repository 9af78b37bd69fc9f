/* ---- Keeps alive the callbacks and targets that Fortran may point to ---- */

static inline bool ll_may_have_objects(const ll_parameter *it)
{
    return it->form == LL_OBJECT || it->form == LL_OBJECTS || (it->form == LL_ANY && it->rank == 0);
}

/* The whole that an object is a part of. NULL stands for the library, whose objects outlive the host's. */
static ll_value ll_keeper(ll_value value)
{
    while (ll_host_object(value)->holder)
        value = ll_host_object(value)->holder;
    return ll_host_object(value)->is_borrowed ? NULL : value;
}

static void ll_keep_with(ll_call *call, ll_value keeper, int shelf, uintptr_t key, ll_value value)
{
    ll_host_keep(call, keeper, shelf, key, value);
    if (keeper)
        ll_host_object(keeper)->keeps = true;
}

/* A copy points to all that its original does, which may be a list of objects. */
static void ll_share(ll_call *call, ll_value keeper, ll_value original)
{
    for (ptrdiff_t at = 0; at < ll_host_length(original) && ll_host_object(ll_host_item(original, at)); at++)
        ll_share(call, keeper, ll_host_item(original, at));
    const ll_value from = ll_host_object(original) ? ll_keeper(original) : NULL;
    for (int shelf = LL_TARGETS; from && from != keeper && ll_host_object(from)->keeps && shelf < LL_SHELVES; shelf++) {
        const ll_value all = ll_host_kept(call, from, shelf);
        for (ptrdiff_t at = 0, held = call->held_count; at < ll_host_length(all);
             at++, ll_host_release(call, (int)held))
            ll_keep_with(call, keeper, shelf, (uintptr_t)ll_host_item(all, at), ll_host_item(all, at));
    }
}

/* Keeps an argument with the objects that it may be stored in, or else with the library. That is done before the call
   too, which may end in a stop. Only afterwards does it take the place of the last one. */
LL_COLD void ll_keep(ll_call *call, int at, bool is_before)
{
    static size_t turn;
    const ll_parameter *const parameters = call->signature->parameters, *it = &parameters[at];
    const ll_value value = call->arguments[at].given ? call->arguments[at].given : call->arguments[at].output;
    const bool has_objects = ll_may_have_objects(it);
    const int shelf = it->form == LL_CALLBACK ? LL_LEASES : LL_TARGETS;
    const uintptr_t site = (uintptr_t)it << 12 | 1 | (it->keep == 1 && is_before) << 1;
    bool is_kept = false;
    for (int other = 0; value && other < call->signature->count + call->signature->has_result; other++) {
        const ll_value store = parameters[other].flags & LL_STORE && other != at ? call->arguments[other].output : NULL;
        is_kept |= is_before && parameters[other].flags & LL_STORE && parameters[other].flags & LL_MADE;
        if (!store || !ll_host_object(store))
            continue;
        const uintptr_t part = (uintptr_t)ll_host_object(store)->pin.address << 20;
        if (it->keep && ll_keeper(store) != value)
            ll_keep_with(call, ll_keeper(store), shelf,
                         it->keep == 1 && !ll_host_object(value) ? site ^ part : (uintptr_t)value, value);
        if (has_objects && (parameters[other].holding != LL_POINTER || it->flags & LL_COPIED))
            ll_share(call, ll_keeper(store), value);
        is_kept = true;
    }
    if (!value || is_kept)
        return;
    if (it->keep)
        ll_host_keep(call, NULL, shelf,
                     it->keep == LL_KEEP_ALL ? (uintptr_t)value : site + 2 * ((turn += is_before) % (size_t)it->keep),
                     value);
    if (has_objects && it->flags & LL_COPIED)
        ll_share(call, NULL, value);
}

/* What a pointer that comes back may point into. The arguments come first. */
static ll_value ll_holders(ll_call *call, const ll_parameter *pointer)
{
    ll_value found[2 * call->signature->count + 1];
    int count = 0;
    for (int at = 0; at < call->signature->count; at++)
        if (call->signature->parameters[at].flags & LL_HOLDER && call->arguments[at].given)
            found[count++] = call->arguments[at].given;
    if (pointer->flags & LL_POINTS && pointer->form == LL_DESCRIBED) {
        for (int at = count; at-- > 0;)
            if (ll_host_object(found[at]) && ll_keeper(found[at]))
                found[count++] = ll_host_kept(call, ll_keeper(found[at]), LL_TARGETS);
        found[count++] = ll_host_kept(call, NULL, LL_TARGETS);
    }
    const ll_value list = ll_host_new_list(call, count);
    while (count--)
        ll_host_set_item(list, count, found[count]);
    return list;
}
