/* ---- Callbacks. Their arrays are copies, so a callable may keep them. ---- */

/* An argument comes in, or is a scalar to update, a scalar to give, or an array to fill. */
enum ll_role { LL_COMES = 1, LL_UPDATED = 2, LL_GIVEN = 4, LL_FILLED = 8 };

static inline int ll_role(const ll_parameter *it)
{
    if (it->form == LL_REFERENCE || it->form == LL_TEXT || ll_is_replaced(it))
        return it->intent == LL_OUT ? LL_GIVEN : it->intent == LL_INOUT ? LL_UPDATED : LL_COMES;
    const bool is_array = it->form == LL_ARRAY || it->form == LL_DESCRIBED;
    return is_array && it->intent == LL_OUT ? LL_FILLED : is_array && it->intent == LL_INOUT ? LL_UPDATED : LL_COMES;
}

static int ll_count_roles(const ll_signature *signature, int roles)
{
    int count = 0;
    for (int at = 0; at < signature->count; at++)
        count += (ll_role(&signature->parameters[at]) & roles) != 0;
    return count;
}

/* A callable may leave out the scalars to give, or all outputs, or nothing. -1 if it fits in none of these ways. */
static int ll_way(ll_call *call, const ll_interface *interface, ll_value callable)
{
    static const int ways[] = {LL_GIVEN, LL_GIVEN | LL_FILLED, 0};
    int least, most, best = -1;
    ll_host_arity(call, callable, &least, &most);
    for (size_t at = 0; at < LL_COUNT(ways); at++) {
        const int count = ll_count_roles(&interface->signature, ~ways[at]);
        /* A parameter with a default is most likely the callable's own business. */
        if (count == least)
            return ways[at];
        best = best < 0 && count > least && count <= most ? ways[at] : best;
    }
    return best;
}

/* `dy = -y` only gives a name another value, and Fortran would go on with what its dy happened to hold. */
static void ll_refuse_lost_outputs(ll_call *call, const ll_lease *lease, const char *name)
{
    const ll_signature *signature = &lease->interface->signature;
    const char *kinds;
    size_t count = SIZE_MAX, next = lease->self != NULL;
    for (const ll_parameter *it = signature->parameters; it < signature->parameters + signature->count; it++) {
        if (ll_role(it) & lease->left_out || it->flags & LL_SELF)
            continue;
        const size_t place = next++;
        if (it->intent == LL_IN || it->form == LL_VALUE)
            continue;
        count = count == SIZE_MAX ? ll_host_assignments(call, lease->callable, &kinds) : count;
        const bool is_scalar = it->form == LL_REFERENCE || it->form == LL_TEXT;
        const int lost = !is_scalar || it->intent == LL_OUT ? LL_REPLACED | LL_DISCARDED
                         : it->intent == LL_INOUT           ? LL_ASSIGNED | LL_REPLACED | LL_DISCARDED
                                                            : LL_DISCARDED;
        if (place < count && kinds[place] & lost)
            ll_fail(call, LL_TYPE_ERROR, "%s assigns to its parameter for %s, which Fortran cannot see; %s", name,
                    it->name,
                    ll_is_replaced(it)                  ? "return the value"
                    : it->form > LL_TEXT                ? "change the object itself"
                    : is_scalar && it->intent != LL_OUT ? "return the value by its name, in a dict"
                                                        : "return the value, or store it with [...] =");
    }
}

static void *ll_target_of(ll_call *call, ll_interface *interface)
{
    if (!interface->target && interface->trampoline)
        interface->target = ((void (*(*)(void (*)(void), bool))(void))ll_need_symbol(call, interface->trampoline))(
            interface->enter, true);
    return (void *)(interface->target ? interface->target : interface->enter);
}

/* Those that the host holds, with the newest first. */
static ll_lease *ll_leases;

static void ll_start_lease(ll_call *call, ll_lease *lease, ll_interface *interface, const char *name)
{
    lease->interface = interface, lease->left_out = 0;
    if (ll_count_roles(&interface->signature, LL_GIVEN | LL_FILLED)
        && (lease->left_out = ll_way(call, interface, lease->callable)) < 0)
        ll_fail(call, LL_TYPE_ERROR, "%s must be a function of the form %s", name, interface->usage);
    ll_refuse_lost_outputs(call, lease, name);
    if (!(lease->thunk = linklens_new_thunk((void (*)(void))ll_target_of(call, interface), lease)))
        ll_fail(call, LL_NO_MEMORY, "the system gives no executable memory for the callback %s", name);
    ll_lease_count++;
    if (!lease->value)
        return;
    lease->previous = NULL, lease->next = ll_leases, ll_leases = lease;
    if (lease->next)
        lease->next->previous = lease;
}

static void ll_end_lease(void *data)
{
    ll_lease *lease = data;
    if (!lease->thunk)
        return;
    linklens_drop_thunk(lease->thunk, lease->value != NULL);
    lease->thunk = NULL, ll_lease_count--;
    if (!lease->value)
        return;
    *(lease->previous ? &lease->previous->next : &ll_leases) = lease->next;
    if (lease->next)
        lease->next->previous = lease->previous;
}

static void ll_take_callback(ll_call *call, const ll_parameter *it, ll_argument *argument)
{
    if (ll_host_c_function(call, argument->given, &argument->address))
        return;
    if (it->link < 0)
        ll_wrong(call, it->name, "a C function, such as ctypes.CFUNCTYPE makes, since its interface is not known",
                 argument->given);
    if (!ll_host_is_callable(argument->given))
        ll_wrong(call, it->name, "a function", argument->given);
    ll_interface *interface = &ll_interfaces[it->link];
    ll_lease *lease = it->keep ? ll_leases : NULL;
    for (int tried = 0; lease
                        && !(lease->interface == interface && !lease->self
                             && ll_host_is_same_callable(lease->callable, argument->given));)
        lease = ++tried < 16 ? lease->next : NULL;
    if (lease) {
        argument->given = ll_host_borrow(call, lease->value);
    } else if (it->keep) {
        lease = ll_host_new_lease(call, argument->given, NULL);
        ll_start_lease(call, lease, interface, it->name);
        argument->given = lease->value;
    } else {
        lease = ll_temporary_memory(call, sizeof *lease, ll_end_lease), lease->callable = argument->given;
        ll_start_lease(call, lease, interface, it->name);
    }
    /* The shim takes an address with its bits flipped as one that Fortran can call as it is. */
    argument->address =
        (void *)(interface->trampoline ? ~(uintptr_t)lease->thunk->code : (uintptr_t)lease->thunk->code);
}

static void ll_expire_object(void *data)
{
    ll_object *object = *(ll_object **)data;
    ll_clear_pin(&object->pin);
    object->handle = NULL;
}

static void ll_expire_pointer(void *data) { ll_host_expire_pointer(*(ll_value *)data); }

static ll_value ll_lend_object(ll_call *call, const ll_lease *lease, const ll_parameter *it, void *handle)
{
    const ll_value self = it->flags & LL_SELF ? lease->self : NULL;
    if (self && ll_host_object(self)->pin.address == ll_place(it->link, handle))
        return self;
    /* For an override this is a copy that Fortran made, which shares the attributes of the original. */
    const int class = ll_dynamic_class(call, it->link, handle);
    const ll_value value = ll_host_new_object(call, class, self);
    ll_object *object = ll_host_object(value);
    ll_attach(object, class, handle, true);
    object->owns_handle = false, object->extension = self ? ll_host_object(self)->extension : NULL;
    *(ll_object **)ll_temporary_memory(call, sizeof object, ll_expire_object) = object, call->has_lent = true;
    return value;
}

/* Finds Fortran's memory for an argument. False for an array of unknown size. */
static inline bool ll_receive(ll_call *call, const ll_parameter *it, ll_argument *argument, ll_word *words)
{
    argument->address = it->word < 0 ? NULL : it->form == LL_VALUE ? &words[it->word] : words[it->word].p;
    argument->length = it->length_word < 0 ? 1 : words[it->length_word].n, argument->is_ready = true;
    if (it->form == LL_NEW_TEXT)
        argument->cell = words[it->length_word];
    ll_array *const seen = &argument->seen;
    if (it->form == LL_DESCRIBED && argument->address && it->holding == LL_PLAIN)
        ll_read_descriptor(seen, argument->address, it);
    if (it->form != LL_ARRAY || !argument->address)
        return true;
    const bool is_known = ll_declared_shape(call, it, seen) >= 0;
    seen->data = argument->address, seen->type = it->type, seen->is_loose = false;
    ll_pack(seen, it->type.family == 's' ? argument->length : it->type.size);
    return is_known;
}

/* What the callable is given. `is_copy` is set if it may be changed in place. */
static ll_value ll_lend(ll_call *call, const ll_lease *lease, const ll_parameter *it, ll_argument *argument)
{
    ll_array *const seen = &argument->seen;
    if (!argument->address || ll_is_replaced(it))
        return ll_host_none();
    switch (it->form) {
    case LL_REFERENCE:
        /* A subroutine's argument with no intent may well be its result. */
        if (!LL_HOST_COPIES && (it->intent == LL_OUT || (it->intent == LL_UNSTATED && !call->signature->has_result))) {
            *seen = (ll_array){.data = argument->address, .type = it->type};
            break;
        }
        /* fall through */
    case LL_VALUE: return ll_give_scalar(call, it, argument->address);
    case LL_TEXT:
        if (it->intent != LL_OUT)
            return ll_give_trimmed(call, argument->address, argument->length);
        argument->is_copy = !LL_HOST_COPIES;
        return ll_host_new_buffer(call, argument->length);
    case LL_OBJECT: return ll_lend_object(call, lease, it, argument->address);
    case LL_ANY: return ll_give_any(call, it, argument->address);
    }
    if (!argument->is_viewed) {
        const ll_value pointer = ll_host_new_pointer(call, it, argument->address);
        return *(ll_value *)ll_temporary_memory(call, sizeof pointer, ll_expire_pointer) = pointer;
    }
    argument->is_copy = it->intent != LL_IN && !LL_HOST_COPIES;
    if (it->type.family == 's')
        return ll_give_strings(call, seen, argument->length);
    /* An output that the callable leaves alone keeps its values, which may be anything. */
    if (it->intent == LL_OUT && !ll_is_type(ll_host_type(it->type), it->type) && it->type.family != 'l')
        return ll_copy_shape(&argument->own, seen, ll_host_type(it->type)),
               ll_host_new_array(call, &argument->own, false);
    const ll_value copy = ll_give_copy(call, it->name, seen, &argument->own);
    if (it->intent == LL_IN)
        ll_host_freeze(copy);
    return copy;
}

/* Fortran gets a copy, and the library keeps what that may point to, such as the methods that override its own. */
static void *ll_hand_over_object(ll_call *call, const ll_parameter *it, const char *name, ll_value value)
{
    const ll_object *object = ll_need_object(call, name, it->link, value);
    ll_share(call, NULL, value);
    return ll_copy_handle(call, object);
}

static char *ll_hand_over_text(ll_call *call, const ll_parameter *it, const char *name, ll_value value, size_t *length)
{
    const char *text;
    ll_need_text(call, name, value, &text, length);
    const ptrdiff_t room = ll_declared_length(call, it);
    if (room >= 0 && ll_trimmed(text, *length) > room)
        ll_fail(call, LL_VALUE_ERROR, "%s has %zu bytes, and there is room for %td", name, *length, room);
    return memcpy(ll_allocate(call, *length), text, *length);
}

/* Stores what the callable gives for an argument. */
static void ll_store(ll_call *call, const ll_parameter *it, ll_argument *argument, ll_value value)
{
    char name[160];
    const char *text;
    size_t length;
    ll_array given, *const seen = &argument->seen;
    if (!argument->address)
        return;
    if (it->form == LL_REFERENCE) {
        ll_take_scalar(call, it, "what the callback returns", value, argument->address);
        return;
    }
    strcat(strcpy(name, "what the callback gives for "), it->name);
    if (it->form > LL_TEXT) {
        *(void **)argument->address = ll_host_is_none(value) ? NULL
                                      : it->form == LL_OBJECT
                                          ? ll_hand_over_object(call, it, name, value)
                                          : ll_hand_over_text(call, it, name, value, argument->cell.p);
        return;
    }
    if (it->form == LL_TEXT) {
        ll_need_text(call, name, value, &text, &length);
        ll_fill_text(call, name, argument->address, argument->length, text, length);
        return;
    }
    const ll_value flat = it->type.family == 's' ? ll_host_strings(call, value, &given) : NULL;
    if (!flat && (it->type.family == 's' || !ll_host_array(call, it, value, &given)))
        ll_wrong(call, name, "an array", value);
    if (!argument->is_viewed)
        ll_copy_shape(seen, &given, it->type), ll_pack(seen, flat ? argument->length : it->type.size);
    ll_need_shape(call, name, seen, &given);
    given.is_loose = true;
    flat ? ll_fill_strings(call, name, seen, argument->length, flat) : (void)ll_copy(call, name, seen, &given);
}

/* An argument with no intent may be a constant, which must not be written. */
static bool ll_has_changed(ll_call *call, const ll_parameter *it, ll_argument *argument)
{
    ll_array now;
    const ll_array *const seen = &argument->seen;
    const size_t size = it->type.family == 's' ? argument->length : it->type.size,
                 bytes = ll_element_count(seen) * size;
    if (it->type.family != 's' && ll_is_type(argument->own.type, it->type) && ll_is_packed(seen))
        return memcmp(argument->own.data, seen->data, bytes) != 0;
    if (it->form == LL_DESCRIBED)
        return true;
    ll_argument copy = {.address = ll_temporary_memory(call, bytes, NULL),
                        .length = argument->length,
                        .is_viewed = true,
                        .seen = *seen};
    copy.seen.data = copy.address;
    it->type.family == 's' ? ll_store(call, it, &copy, argument->output)
                           : (void)(now = copy.seen, ll_copy(call, it->name, &now, &argument->own));
    return memcmp(copy.address, seen->data, bytes) != 0;
}

static void ll_store_changes(ll_call *call)
{
    const ll_parameter *const parameters = call->signature->parameters;
    /* Two arguments may be one array, so all are compared before any is stored. */
    for (int at = 0; at < call->signature->count; at++)
        if (call->arguments[at].is_copy && parameters[at].intent == LL_UNSTATED)
            call->arguments[at].is_copy = ll_has_changed(call, &parameters[at], &call->arguments[at]);
    for (int at = 0; at < call->signature->count; at++) {
        ll_argument *argument = &call->arguments[at];
        if (argument->is_copy
            && (parameters[at].form == LL_TEXT || (parameters[at].type.family == 's' && parameters[at].rank)))
            ll_store(call, &parameters[at], argument, argument->output);
        else if (argument->is_copy)
            ll_copy(call, parameters[at].name, &argument->seen, &argument->own);
    }
}

static void ll_store_result(ll_call *call, ll_value value, ll_word *words, ll_word *result)
{
    const char *const name = "what the callback returns";
    const ll_parameter *it = &call->signature->parameters[call->signature->count];
    ll_argument *argument = &call->arguments[call->signature->count];
    if (it->form == LL_VALUE) {
        ll_take_scalar(call, it, name, value, result);
    } else if (it->form == LL_NEW_TEXT) {
        result->p = ll_hand_over_text(call, it, name, value, argument->cell.p);
    } else if (it->form == LL_OBJECT) {
        result->p = ll_hand_over_object(call, it, name, value);
    } else if (it->form == LL_DESCRIBED) {
        argument->given = value, argument->is_viewed = false;
        ll_view(call, it, argument);
        if (argument->own.rank != it->rank)
            ll_wrong_array(call, it, value, false);
        argument->own.is_loose = true;
        ll_lend_copy(call, it, argument, it->type, false);
        ll_describe(words[it->word].p, &argument->seen, it->type.size, LL_ALLOCATABLE);
    } else {
        ll_store(call, it, argument, value);
    }
}

static void ll_store_by_name(ll_call *call, const ll_lease *lease, ll_value named, ll_word *words, ll_word *result)
{
    const ll_signature *signature = call->signature;
    ptrdiff_t found = 0;
    for (int at = 0; at < signature->count + signature->has_result; at++) {
        const ll_parameter *it = &signature->parameters[at];
        const ll_value value =
            it->intent == LL_IN || (it->form > LL_TEXT && !ll_is_replaced(it) && at < signature->count)
                ? NULL
                : ll_host_named(named, it->name);
        const bool is_owed = ll_role(it) & lease->left_out && call->arguments[at].address && !ll_is_replaced(it);
        if (!value && (at == signature->count || is_owed))
            ll_fail(call, LL_TYPE_ERROR, "the callback returned nothing for %s", it->name);
        if (value)
            found++, at == signature->count ? ll_store_result(call, value, words, result)
                                            : ll_store(call, it, &call->arguments[at], value);
    }
    if (found != ll_host_name_count(named))
        ll_fail(call, LL_TYPE_ERROR, "the callback returned a name that is no output of %s", lease->interface->usage);
}

/* What a callable returns is the result, and then the outputs that it does not take, or else all outputs. */
static void ll_store_returned(ll_call *call, const ll_lease *lease, ll_value returned, ll_word *words, ll_word *result)
{
    const ll_signature *signature = call->signature;
    const int extra = signature->has_result, outputs = LL_UPDATED | LL_GIVEN | LL_FILLED;
    const int least = extra + ll_count_roles(signature, lease->left_out);
    if (least == 0 && ll_host_is_none(returned))
        return;
    if (ll_host_has_names(returned)) {
        ll_store_by_name(call, lease, returned, words, result);
        return;
    }
    /* A callable that takes an output and cannot change it in place must return it. */
    const int choices[] = {LL_HOST_COPIES ? outputs : lease->left_out, lease->left_out, lease->left_out | LL_UPDATED,
                           outputs};
    const ptrdiff_t length = ll_host_is_tuple(returned) || least > 1 ? ll_host_length(returned) : -1;
    for (int is_whole = 0; is_whole < 2; is_whole++)
        for (size_t choice = 0; choice < LL_COUNT(choices); choice++) {
            const int count = extra + ll_count_roles(signature, choices[choice]);
            if (is_whole ? count != 1 : count < 2 || count != length)
                continue;
            for (int at = 0, next = extra; at < signature->count; at++)
                if (ll_role(&signature->parameters[at]) & choices[choice])
                    ll_store(call, &signature->parameters[at], &call->arguments[at],
                             is_whole ? returned : ll_host_item(returned, next++));
            if (extra)
                ll_store_result(call, is_whole ? returned : ll_host_item(returned, 0), words, result);
            return;
        }
    bool could_be_meant = least > 0 || ll_count_roles(signature, outputs);
    for (int at = 0; at < signature->count; at++) {
        if (least == 0 && call->arguments[at].output == returned)
            return;
        could_be_meant |= signature->parameters[at].intent == LL_UNSTATED && signature->parameters[at].form <= LL_TEXT;
    }
    if (could_be_meant)
        ll_fail(call, LL_TYPE_ERROR,
                "it is not clear what the callback's value is for: its form is %s, and it may return outputs by their "
                "names",
                lease->interface->usage);
}

typedef struct {
    linklens_thunk *thunk;
    ll_word *words, *result;
} ll_incoming;

static __attribute__((noinline)) void ll_call_back_as_usual(ll_call *call, const ll_lease *lease,
                                                            const ll_incoming *incoming)
{
    const ll_signature *signature = call->signature;
    const int all = signature->count + signature->has_result;
    ll_argument arguments[all + 1];
    ll_value values[all + 1];
    int count = lease->self != NULL;
    bool has_copies = false;
    call->arguments = arguments;
    for (int at = 0; at < all; at++)
        ll_start_argument(&arguments[at], NULL);
    for (int step = 0; step < all; step++) {
        const int at = signature->order[step];
        arguments[at].is_viewed = ll_receive(call, &signature->parameters[at], &arguments[at], incoming->words);
    }
    for (int at = 0; at < signature->count; at++) {
        const ll_parameter *it = &signature->parameters[at];
        if (!(lease->left_out && ll_role(it) & lease->left_out))
            values[it->flags & LL_SELF ? 0 : count++] = arguments[at].output = ll_lend(call, lease, it, &arguments[at]);
        has_copies |= arguments[at].is_copy;
    }
    const ll_value returned = ll_host_call(call, lease->callable, values, count);
    if (has_copies)
        ll_store_changes(call);
    ll_store_returned(call, lease, returned, incoming->words, incoming->result);
}

static void ll_call_back(ll_call *call, void *data)
{
    const ll_incoming *incoming = data;
    const ll_lease *lease = incoming->thunk->context;
    if (!lease || !lease->callable)
        ll_fail(call, LL_RUNTIME_ERROR,
                "the library called a callback that it had stored, after the object that it was given with was freed");
    if (lease->value)
        ll_host_borrow(call, lease->value);
    const ll_signature *signature = call->signature = &lease->interface->signature;
    if (!lease->interface->is_quick) {
        ll_call_back_as_usual(call, lease, incoming);
        return;
    }
    ll_value values[LL_MOST_QUICK];
    for (int at = 0; at < signature->count; at++)
        values[at] =
            ll_give_scalar(call, &signature->parameters[at],
                           signature->parameters[at].form == LL_VALUE ? &incoming->words[at] : incoming->words[at].p);
    const ll_value returned = ll_host_call(call, lease->callable, values, signature->count);
    ll_take_scalar(call, &signature->parameters[signature->count], "what the callback returns", returned,
                   incoming->result);
}

/* Every interface's `enter` comes here. After a fault that cannot end the call at once, the result is zero. */
static __attribute__((unused)) void ll_called(ll_word *words, ll_word *result)
{
    ll_incoming incoming = {linklens_entered, words, result};
    memset(result, 0, sizeof *result);
    if (ll_is_guarded())
        ll_current->routine->flags |= LL_CALLS_BACK;
    ll_visit_host(ll_call_back, &incoming);
}
