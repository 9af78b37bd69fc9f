/* ---- Strings, and arrays of them. None is cut in either direction. ---- */

/* A string whose text comes this near the end of the room that it was lent may have been cut. */
#define LL_MARGIN 8

static void ll_need_text(ll_call *call, const char *name, ll_value value, const char **text, size_t *length)
{
    if (!ll_host_text(call, value, text, length))
        ll_wrong(call, name, "a string", value);
}

static void ll_fill_text(ll_call *call, const char *name, char *to, size_t room, const char *text, size_t length)
{
    if (length > room && (size_t)ll_trimmed(text, length) > room)
        ll_fail(call, LL_VALUE_ERROR, "%s has %zu bytes, and there is room for %zu", name, length, room);
    length = length < room ? length : room;
    memmove(to, text, length), memset(to + length, ' ', room - length);
}

static ll_value ll_give_trimmed(ll_call *call, const char *text, size_t length)
{
    while (length > 0 && text[length - 1] == ' ')
        length--;
    return ll_host_new_text(call, text, length);
}

static void ll_check_room(ll_call *call, const ll_parameter *it, const char *text, size_t room)
{
    if ((size_t)ll_trimmed(text, room) + LL_MARGIN > room)
        ll_fail(call, LL_VALUE_ERROR,
                "Fortran filled the %zu bytes that %s was lent, so its text may have been cut; %s", room, it->name,
                it->standing == LL_KEYWORD ? "give its keyword the length"
                                           : "pass a string that ends in enough blanks");
}

static void ll_suspect_cut(ll_call *call, const ll_parameter *it, const char *text, size_t room)
{
    char message[LL_MESSAGE];
    if (!(it->flags & LL_MAY_BE_CUT) || call->warning || (size_t)ll_trimmed(text, room) < room)
        return;
    snprintf(message, sizeof message,
             "%s is full, so Fortran may have cut it; pass a string that ends in enough blanks", it->name);
    call->warning = strdup(message);
}

static void ll_take_text(ll_call *call, const ll_parameter *it, ll_argument *argument)
{
    const ptrdiff_t declared = ll_declared_length(call, it);
    const char *text = "";
    size_t length = 0, room = declared > 0 ? (size_t)declared : 0;
    if (it->intent == LL_OUT) {
        int64_t asked = LL_UNSTATED_LENGTH;
        if (argument->given && declared < 0)
            ll_take_scalar(call, &(ll_parameter){.type = {'i', 8}}, it->name, argument->given, &asked);
        room = declared >= 0 ? room : asked > 0 ? (size_t)asked : 0;
        argument->is_roomy = declared < 0 && !argument->given;
    } else if (it->intent != LL_IN && (argument->address = ll_host_buffer(call, argument->given, &room))) {
        argument->length = room;
        return;
    } else {
        ll_need_text(call, it->name, argument->given, &text, &length);
        /* It is the custom of Fortran 77 to give a word, such as "Transpose", for its first letter. */
        length = declared == 1 && it->intent == LL_UNSTATED && length > 1 ? 1 : length;
        if (declared < 0) {
            /* Blanks at the end are the caller's own choice of room. */
            argument->is_roomy =
                length ? it->flags & LL_ROOMY && text[length - 1] != ' ' : it->flags & (LL_ROOMY | LL_MAY_BE_CUT);
            room = length + (argument->is_roomy || declared == LL_UNKNOWN_SIZE ? LL_UNSTATED_LENGTH : 0);
        }
        if (it->intent == LL_IN && room == length && !it->keep) {
            argument->address = (void *)text, argument->length = length;
            return;
        }
    }
    const bool is_small = room < sizeof argument->cell && !it->keep;
    char *copy = argument->address = is_small ? (char *)&argument->cell : ll_temporary_memory(call, room + 1, NULL);
    if (it->keep && argument->given)
        argument->given = ll_host_new_buffer(call, room),
        copy = argument->address = ll_host_buffer(call, argument->given, &room);
    else
        copy[room] = 0;
    ll_fill_text(call, it->name, copy, argument->length = room, text, length);
    argument->before.p = (void *)text, argument->own.extent[0] = (ptrdiff_t)length;
    argument->is_watched = it->intent == LL_UNSTATED;
}

static bool ll_text_has_changed(const ll_argument *argument)
{
    const int length = ll_trimmed(argument->before.p, (size_t)argument->own.extent[0]);
    return ll_trimmed(argument->address, argument->length) != length
           || memcmp(argument->address, argument->before.p, (size_t)length) != 0;
}

static void ll_take_new_text(ll_call *call, const ll_parameter *it, ll_argument *argument)
{
    argument->cell.p = NULL, argument->address = &argument->cell;
    if (argument->given)
        ll_need_text(call, it->name, argument->given, (const char **)&argument->cell.p, &argument->length);
}

static ll_value ll_give_new_text(ll_call *call, ll_argument *argument)
{
    const ll_value value =
        argument->cell.p ? ll_host_new_text(call, argument->cell.p, argument->length) : ll_host_none();
    free(argument->cell.p);
    return value;
}

static ll_value ll_give_strings(ll_call *call, const ll_array *array, size_t length)
{
    const ptrdiff_t count = (ptrdiff_t)ll_element_count(array);
    const ll_value flat = ll_host_new_list(call, count);
    ptrdiff_t index[LL_MOST_RANK] = {0};
    for (ptrdiff_t at = 0, held = call->held_count; at < count; at++, ll_step(array, index, -1)) {
        ll_host_set_item(flat, at, ll_give_trimmed(call, ll_element(array, index), length));
        ll_host_release(call, (int)held);
    }
    return array->rank ? ll_host_new_strings(call, flat, array, length) : ll_host_item(flat, 0);
}

static void ll_fill_strings(ll_call *call, const char *name, const ll_array *to, size_t room, ll_value flat)
{
    for (ptrdiff_t at = 0, held = call->held_count; at < (ptrdiff_t)ll_element_count(to); at++) {
        const char *text = "";
        size_t length = 0;
        if (flat)
            ll_need_text(call, name, ll_host_item(flat, at), &text, &length);
        ll_fill_text(call, name, to->data + (size_t)at * room, room, text, length);
        ll_host_release(call, (int)held);
    }
}

/* For `character :: x(*)`, which is how Fortran takes a string of C. */
static bool ll_take_characters(ll_call *call, const ll_parameter *it, ll_argument *argument)
{
    size_t length = 0;
    const char *text;
    char *data = ll_host_buffer(call, argument->given, &length);
    if (!data && LL_HOST_COPIES && it->intent != LL_IN)
        return false;
    if (!data && ll_host_text(call, argument->given, &text, &length)) {
        data = memcpy(ll_temporary_memory(call, length + 1, NULL), text, length), data[length++] = 0;
        argument->before.p = (void *)text, argument->is_watched = it->intent != LL_IN;
    }
    if (data)
        argument->own = argument->seen =
            (ll_array){.data = data, .type = it->type, .rank = 1, .extent = {(ptrdiff_t)length}, .stride = {1}};
    return data;
}

static void ll_take_strings(ll_call *call, const ll_parameter *it, ll_argument *argument)
{
    ll_array declared, *const own = &argument->own, *const seen = &argument->seen;
    const ptrdiff_t least = it->form == LL_ARRAY ? ll_declared_shape(call, it, &declared) : 0,
                    length = ll_declared_length(call, it);
    const bool is_characters =
        length == 1 && argument->given && !ll_is_replaced(it) && ll_take_characters(call, it, argument);
    ll_value flat = NULL;
    if (!argument->given && (least < 0 || length < 0))
        ll_fail(call, LL_TYPE_ERROR, "%s must be given, since its size is not known", it->name);
    if (!argument->given)
        *own = declared;
    else if (!is_characters && !(flat = ll_host_strings(call, argument->given, own)))
        ll_wrong(call, it->name, "an array of strings", argument->given);
    if (!ll_has_rank(it, &declared, own))
        ll_wrong_array(call, it, argument->given, false);
    if (it->form == LL_ARRAY)
        ll_check_shape(call, it, &declared, own);

    size_t room = length > 0 ? (size_t)length : 0;
    const size_t count = ll_element_count(own);
    for (size_t at = 0, held = (size_t)call->held_count, size; length < 0 && at < count; at++) {
        const char *text;
        ll_need_text(call, it->name, ll_host_item(flat, (ptrdiff_t)at), &text, &size);
        room = size > room ? size : room;
        ll_host_release(call, (int)held);
    }
    argument->is_roomy = length == LL_ANY_SIZE && it->flags & (room ? LL_ROOMY : LL_ROOMY | LL_MAY_BE_CUT);
    room = argument->is_roomy ? room + LL_UNSTATED_LENGTH : room || length == 0 ? room : 1;
    if (!is_characters) {
        ll_copy_shape(seen, own, it->type), ll_pack(seen, room);
        seen->data = least == LL_UNKNOWN_SIZE || length == LL_UNKNOWN_SIZE
                         ? ll_fenced_memory(call, it->name, count, room)
                         : ll_temporary_memory(call, count * room, NULL);
        ll_fill_strings(call, it->name, seen, room, flat);
        if (ll_is_replaced(it))
            seen->data = memcpy(ll_allocate(call, count * room), seen->data, count * room);
        argument->is_copy = it->intent != LL_IN && !ll_is_replaced(it);
    }
    argument->address = seen->data, argument->length = room, argument->output = is_characters ? argument->given : NULL;
    if (it->form == LL_DESCRIBED)
        ll_describe(argument->address = &argument->descriptor, seen, room, it->holding);
}

static void ll_copy_strings_back(ll_call *call, const ll_parameter *it, ll_argument *argument)
{
    for (size_t at = 0; at < ll_element_count(&argument->seen); at++)
        (argument->is_roomy ? ll_check_room : ll_suspect_cut)(call, it, argument->seen.data + at * argument->length,
                                                              argument->length);
    argument->output =
        ll_give_strings(call, &argument->seen, argument->is_roomy ? argument->length - LL_MARGIN : argument->length);
    if (argument->given && !LL_HOST_COPIES)
        ll_host_store_strings(call, argument->given, argument->output), argument->output = argument->given;
}
