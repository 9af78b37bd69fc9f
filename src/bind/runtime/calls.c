/* ---- One call of one routine: the arguments go in, Fortran runs, and the outputs come back ---- */

static bool ll_is_over_arrays(ll_call *call);
static ll_value ll_call_elemental(ll_call *call, ll_routine *routine);

static inline bool ll_is_scalar(const ll_parameter *it) { return it->form <= LL_REFERENCE; }

/* Where the host's values never change, all that Fortran may write comes back, but for a function's arguments of no
 * intent. */
static inline bool ll_is_returned(const ll_signature *signature, const ll_parameter *it)
{
    return it->flags & LL_RETURNED
           || (LL_HOST_COPIES && it->form <= LL_TEXT && it->intent != LL_IN
               && !(it->intent == LL_UNSTATED && signature->has_result));
}

LL_COLD void ll_infer_size(ll_call *call, const ll_parameter *it, ll_argument *argument)
{
    const ll_parameter *fixer = &call->signature->parameters[it->fixer];
    ll_argument *array = &call->arguments[it->fixer];
    if (!array->given)
        ll_fail(call, LL_TYPE_ERROR, "%s must be given", it->name);
    if (fixer->form == LL_OBJECTS)
        array->own.rank = 1, array->own.extent[0] = ll_host_length(array->given);
    else
        ll_view(call, fixer, array);
    if (!ll_write_integer(it->type.size, &argument->cell,
                          it->dimension < array->own.rank ? array->own.extent[it->dimension] : 1))
        ll_fail(call, LL_OVERFLOW, "%s has more elements than %s can count", fixer->name, it->name);
    argument->is_inferred = true;
}

/* An array of one element, or a scalar of C, sees what Fortran stores. */
LL_COLD bool ll_take_cell(ll_call *call, const ll_parameter *it, ll_argument *argument)
{
    ll_array *const own = &argument->own;
    void *address, **cell = NULL;
    if (it->type.family == 'p')
        return ll_host_address(call, argument->given, &address, &cell) && (argument->address = cell);
    if (it->type.family == 's' || !ll_host_array(call, it, argument->given, own) || !own->is_own || own->rank > 1
        || ll_element_count(own) != 1)
        return false;
    const bool is_logical =
        it->type.family == 'l'
        && (own->type.family == 'l' || (own->type.family == 'i' && own->type.size == it->type.size));
    if (!ll_is_type(own->type, it->type) && !is_logical) {
        char wanted[64];
        snprintf(wanted, sizeof wanted, "a number, or an array of one %s", ll_host_type_name(it->type));
        ll_wrong(call, it->name, wanted, argument->given);
    }
    argument->seen = (ll_array){.data = (char *)&argument->cell, .type = it->type}, own->rank = 0;
    ll_copy(call, it->name, &argument->seen, own);
    argument->address = &argument->cell, argument->is_copy = own->is_writable, argument->output = argument->given;
    if (own->is_writable && ll_is_type(own->type, it->type) && ll_is_regular(own))
        argument->address = own->data, argument->is_copy = false;
    return true;
}

/* Fortran may keep a pointer to a target, which must then outlive the call. */
LL_COLD void ll_make_lasting(ll_call *call, ll_argument *argument)
{
    size_t size = sizeof argument->cell;
    argument->given = ll_host_new_buffer(call, size);
    argument->address = memcpy(ll_host_buffer(call, argument->given, &size), &argument->cell, sizeof argument->cell);
}

static inline void ll_take_scalar_argument(ll_call *call, const ll_parameter *it, ll_argument *argument)
{
    int64_t integer;
    double real;
    if (it->intent == LL_OUT)
        memset(&argument->cell, 0, sizeof argument->cell);
    else if (LL_UNLIKELY(!argument->given) && it->fixer >= 0)
        ll_infer_size(call, it, argument);
    else if (LL_UNLIKELY(!argument->given))
        ll_take_scalar(call, it, it->name, ll_host_none(), &argument->cell);
    else if (it->intent != LL_IN && !LL_HOST_COPIES && !ll_host_real(argument->given, &real)
             && !ll_host_integer(argument->given, &integer) && ll_take_cell(call, it, argument))
        return;
    else
        ll_take_scalar(call, it, it->name, argument->given, &argument->cell);
    argument->address = &argument->cell;
    if (it->intent == LL_UNSTATED)
        argument->before = argument->cell, argument->is_watched = true;
    if (LL_UNLIKELY(it->keep))
        ll_make_lasting(call, argument);
}

/* Sorts out what stands for an absent argument, an empty one, or an output that is to be made. False if it is absent.
 */
static inline bool ll_is_present(ll_call *call, const ll_parameter *it, ll_argument *argument)
{
    const ll_value given = argument->given;
    const bool is_none = given && ll_host_is_none(given);
    if (it->flags & LL_MADE && given) {
        ll_type type;
        int rank, class;
        const int truth = ll_host_truth(given);
        if (truth == 0 && it->flags & LL_OPTIONAL)
            return false;
        const bool takes_value = it->form == LL_TEXT || (!ll_is_scalar(it) && !ll_is_replaced(it));
        if (is_none || truth == 1 || ll_host_choice(call, given, &type, &rank, &class))
            argument->given = NULL;
        else if (!takes_value)
            ll_wrong(call, it->name, "left out or a type, since it is returned", given);
        return true;
    }
    if (it->flags & LL_MADE || (given && !is_none))
        return true;
    argument->given = NULL;
    /* For an allocatable or a pointer, None means that it holds nothing. */
    if (it->flags & LL_OPTIONAL)
        return is_none && ll_is_replaced(it) && !LL_HOST_COPIES;
    if (it->flags & LL_NULLABLE)
        return ll_is_replaced(it) || it->form == LL_DESCRIBED;
    argument->given = ll_is_scalar(it) ? NULL : ll_host_none();
    return true;
}

static inline void ll_take(ll_call *call, const ll_parameter *it, ll_argument *argument, ll_word *words)
{
    if (!ll_is_present(call, it, argument))
        argument->given = NULL;
    else if (it->word < 0 || it->flags & LL_IN_PLACE)
        argument->address = &argument->cell;
    else if (ll_is_scalar(it))
        ll_take_scalar_argument(call, it, argument);
    else if (it->form == LL_DESCRIBED && !argument->given)
        ll_describe_nothing(it, argument);
    else if (it->form <= LL_DESCRIBED && it->type.family != 's')
        ll_take_array(call, it, argument);
    else {
        static void (*const takers[])(ll_call *, const ll_parameter *, ll_argument *) = {
            [LL_ARRAY] = ll_take_strings,     [LL_DESCRIBED] = ll_take_strings, [LL_TEXT] = ll_take_text,
            [LL_NEW_TEXT] = ll_take_new_text, [LL_OBJECT] = ll_take_object,     [LL_OBJECTS] = ll_take_objects,
            [LL_CALLBACK] = ll_take_callback, [LL_ANY] = ll_take_any,
        };
        takers[it->form](call, it, argument);
    }
    argument->is_ready = true;
    if (it->word >= 0 && it->form == LL_VALUE)
        words[it->word] = argument->cell;
    else if (it->word >= 0)
        words[it->word].p = argument->address;
    if (it->length_word >= 0 && ll_is_replaced(it))
        words[it->length_word].p = argument->address ? &argument->length : NULL;
    else if (it->length_word >= 0)
        words[it->length_word].n = argument->length;
}

LL_COLD void ll_warn_of_change(ll_call *call, const ll_parameter *it)
{
    char message[LL_MESSAGE];
    snprintf(message, sizeof message, "Fortran changed %s, and the change is lost%s", it->name,
             LL_HOST_COPIES       ? ""
             : it->form == LL_ANY ? "; a number must be in an array of rank 0"
             : ll_is_scalar(it)   ? "; pass an array of one element"
                                  : "; pass a bytearray");
    call->warning = call->warning ? call->warning : strdup(message);
}

/* Stores what Fortran wrote in a copy, or says that it is lost. */
LL_COLD void ll_settle(ll_call *call, const ll_parameter *it, ll_argument *argument, bool is_returned)
{
    if (it->form == LL_ANY && it->rank == 0) {
        const bool is_text = argument->any.tag == LL_ANY_TEXT;
        const size_t size = is_text ? argument->any.length : ll_any_types[argument->any.tag].size;
        if (memcmp(is_text ? argument->before.p : &argument->before, argument->any.data, size) != 0)
            ll_warn_of_change(call, it);
        return;
    }
    const ll_parameter plain = it->form == LL_ANY ? ll_any_array(it, argument) : *it;
    if (argument->is_copy && LL_HOST_COPIES && !is_returned && plain.type.family != 's') {
        ll_array before;
        ll_temporary_array(call, &before, &argument->own, argument->seen.type),
            ll_copy(call, it->name, &before, &argument->own);
        if (memcmp(before.data, argument->seen.data, ll_element_count(&before) * before.type.size) != 0)
            ll_warn_of_change(call, it);
    } else if (argument->is_copy) {
        (plain.type.family == 's' ? ll_copy_strings_back : ll_copy_back)(call, &plain, argument);
    } else if (it->form == LL_TEXT
                   ? !is_returned && ll_text_has_changed(argument)
                   : it->form <= LL_DESCRIBED
                         && memcmp(argument->before.p, argument->seen.data, (size_t)argument->seen.extent[0] - 1)
                                != 0) {
        ll_warn_of_change(call, it);
    }
}

static ll_value ll_give_other(ll_call *call, const ll_parameter *it, ll_argument *argument)
{
    const ll_value holders = it->holding == LL_POINTER ? ll_holders(call, it) : NULL;
    ll_array *const seen = &argument->seen;
    if (it->flags & LL_IN_PLACE) {
        ll_declared_shape(call, it, seen), ll_pack(seen, it->type.size);
        seen->data = argument->cell.p, seen->type = it->type, seen->is_writable = true, seen->is_loose = false;
        return ll_give_array(call, it, seen, NULL);
    }
    if (it->form == LL_TEXT) {
        if (argument->is_roomy)
            ll_check_room(call, it, argument->address, argument->length);
        else
            ll_suspect_cut(call, it, argument->address, argument->length);
        return ll_give_trimmed(call, argument->address, argument->length);
    }
    if (it->form == LL_NEW_TEXT)
        return ll_give_new_text(call, argument);
    if (it->form == LL_OBJECT && (it->word < 0 || ll_is_replaced(it)))
        return ll_give_replaced(call, it, argument, holders);
    if (!ll_is_replaced(it)) {
        if (it->flags & LL_FROZEN)
            ll_host_freeze(argument->output);
        return argument->output;
    }
    if (it->form == LL_OBJECTS)
        return ll_give_objects(call, it, argument, holders);
    ll_read_descriptor(seen, &argument->descriptor, it);
    if (!seen->data || it->type.family != 's')
        return seen->data ? ll_give_array(call, it, seen, holders) : ll_host_none();
    const ll_value strings = ll_give_strings(call, seen, argument->descriptor.size);
    if (it->flags & LL_FROZEN && seen->rank)
        ll_host_freeze(strings);
    if (it->holding == LL_ALLOCATABLE)
        free(seen->data);
    return strings;
}

static inline ll_value ll_give_outputs(ll_call *call, const ll_routine *routine)
{
    const ll_signature *signature = call->signature;
    const int all = signature->count + signature->has_result;
    const char *names[all + 1];
    ll_value values[all + 1];
    int count = signature->has_result;
    bool keeps = false;
    for (int at = 0; at < all; at++) {
        const ll_parameter *it = &signature->parameters[at];
        ll_argument *argument = &call->arguments[at];
        keeps |= it->keep || ll_may_have_objects(it);
        if (it->intent == LL_IN)
            continue;
        const bool is_returned = ll_is_returned(signature, it);
        if (argument->is_watched && ll_is_scalar(it)) {
            if (!is_returned && LL_UNLIKELY(memcmp(&argument->before, argument->address, it->type.size) != 0))
                ll_warn_of_change(call, it);
        } else if (LL_UNLIKELY(argument->is_copy || argument->is_watched)) {
            ll_settle(call, it, argument, is_returned);
        }
        if (!is_returned)
            continue;
        const int place = at == signature->count ? 0 : count++;
        names[place] = it->name;
        values[place] = argument->output = !argument->address ? ll_host_none()
                                           : ll_is_scalar(it) ? ll_give_scalar(call, it, argument->address)
                                                              : ll_give_other(call, it, argument);
    }
    for (int at = 0; keeps && at < signature->count; at++)
        if (signature->parameters[at].keep || ll_may_have_objects(&signature->parameters[at]))
            ll_keep(call, at, false);
    return count == 1   ? values[0]
           : count == 0 ? NULL
                        : ll_host_outputs(call, (int)(routine - ll_routines), names, values, count);
}

static inline void *ll_function(ll_call *call, ll_routine *routine)
{
    if (LL_UNLIKELY(routine->fault))
        ll_fail(call, LL_UNDEFINED, "%s cannot be called: %s", routine->name, routine->fault);
    /* Each thread may have its own COMMON block. */
    if (LL_UNLIKELY(!routine->function || routine->flags & LL_COMMON))
        routine->function = ll_need_symbol(call, routine->symbol);
    return routine->function;
}

/* The arguments hold what the caller gave. NULL stands for no output. */
static inline ll_value ll_call_routine(ll_call *call, ll_routine *routine, bool is_by_own_name)
{
    const ll_signature *signature = call->signature;
    const int all = signature->count + signature->has_result;
    void *function = ll_function(call, routine);
    if (LL_UNLIKELY(routine->flags & LL_ELEMENTAL) && ll_is_over_arrays(call))
        return ll_call_elemental(call, routine);
    ll_word words[signature->words + 1];
    for (int step = 0; step < all; step++)
        ll_take(call, &signature->parameters[signature->order[step]], &call->arguments[signature->order[step]], words);
    for (int at = 0; LL_UNLIKELY(routine->flags & LL_KEEPS) && at < signature->count; at++)
        if (signature->parameters[at].keep)
            ll_keep(call, at, true);
    for (int at = 0; LL_UNLIKELY(routine->flags & LL_MOVES) && at < signature->count; at++)
        if (signature->parameters[at].flags & LL_MOVED && call->arguments[at].given)
            ll_begin_move(call->arguments[at].given);
    /* Only super() gets past a method that overrides this one. */
    if (routine->binding && is_by_own_name && LL_UNLIKELY(ll_host_object(call->arguments[0].given)->extension))
        ll_host_object(call->arguments[0].given)->extension->bypassed = routine->binding;
    ll_run(call, routine, routine->invoke, function, words, &call->arguments[signature->count].cell);
    return ll_give_outputs(call, routine);
}
