/* ---- Matches the caller's values to parameters, and chooses among the specifics of a generic ---- */

/* Sets for each parameter the index of its value, or -1. With `fault`, it is told what does not fit. */
static inline bool ll_match_as(const ll_signature *signature, const ll_values *given, bool leaves_sizes, int *places,
                               char *fault)
{
#define LL_MISMATCH(...) return fault && (snprintf(fault, LL_MESSAGE, __VA_ARGS__), false)
    const ll_parameter *const parameters = signature->parameters;
    int next = 0;
    for (int at = 0; at < signature->count; at++) {
        const bool is_positional =
            parameters[at].standing <= LL_OMISSIBLE && !(leaves_sizes && parameters[at].fixer >= 0);
        places[at] = is_positional && next < given->positional ? next++ : -1;
    }
    if (next < given->positional)
        LL_MISMATCH("takes %d values by position, not %d", next, given->positional);
    for (; next < given->count; next++) {
        const char *name = given->names[next - given->positional];
        int at = 0;
        while (at < signature->count && strcmp(parameters[at].name, name) != 0)
            at++;
        if (at == signature->count || places[at] >= 0)
            LL_MISMATCH(at == signature->count ? "has no argument %s" : "is given %s twice", name);
        places[at] = next;
    }
    for (int at = 0; at < signature->count; at++)
        if (places[at] < 0 && parameters[at].standing == LL_REQUIRED && parameters[at].fixer < 0)
            LL_MISMATCH("needs %s", parameters[at].name);
    return true;
#undef LL_MISMATCH
}

LL_COLD bool ll_could_be_size(ll_call *call, const ll_parameter *it, ll_value value)
{
    ll_array array;
    if (ll_host_is_none(value))
        return true;
    if (!ll_host_array(call, it, value, &array) || ll_element_count(&array) != 1)
        return false;
    return LL_HOST_COPIES
           || ((array.type.family == 'i' || array.type.family == 'n')
               && (array.rank == 0 || (it->intent != LL_IN && array.is_own)));
}

/* All arguments in Fortran's order come first. Failing that, the sizes that arrays fix are taken as left out. */
static inline bool ll_match(ll_call *call, const ll_signature *signature, const ll_values *given, int *places,
                            char *fault)
{
    bool fits = ll_match_as(signature, given, false, places, signature->has_sizes ? NULL : fault);
    if (!signature->has_sizes)
        return fits;
    int64_t integer;
    for (int at = 0; fits && at < signature->count; at++)
        if (signature->parameters[at].fixer >= 0 && places[at] >= 0 && places[at] < given->positional)
            fits = ll_host_integer(given->values[places[at]], &integer)
                   || ll_could_be_size(call, &signature->parameters[at], given->values[places[at]]);
    return fits || ll_match_as(signature, given, true, places, NULL)
           || ll_match_as(signature, given, false, places, fault);
}

#define LL_NEVER 1000000

/* What a value is, found once for all specifics. */
typedef struct {
    enum { LL_IS_OTHER, LL_IS_NONE, LL_IS_NUMBERS, LL_IS_TEXT, LL_IS_OBJECTS, LL_IS_FUNCTION, LL_IS_CHOICE } sort;
    ll_array array;
    ll_word cell;
    int class;
} ll_sorted;

static void ll_sort(ll_call *call, ll_value value, ll_sorted *it)
{
    ll_array *const array = &it->array;
    const ptrdiff_t length = ll_host_length(value);
    const ll_object *object = ll_host_object(length > 0 ? ll_host_item(value, 0) : value);
    const char *text;
    size_t size;
    array->rank = 0, array->data = (char *)&it->cell, array->is_loose = true, it->sort = LL_IS_NUMBERS;
    if (ll_host_is_none(value))
        it->sort = LL_IS_NONE;
    else if (object)
        it->sort = LL_IS_OBJECTS, it->class = object->class, array->rank = length > 0;
    else if (!LL_HOST_COPIES && ll_host_integer(value, &it->cell.i8))
        array->type = (ll_type){'i', 8};
    else if (ll_host_real(value, &it->cell.r8))
        array->type = (ll_type){'r', 8};
    else if (ll_host_text(call, value, &text, &size))
        it->sort = LL_IS_TEXT;
    else if (ll_host_choice(call, value, &array->type, &array->rank, &it->class))
        it->sort = LL_IS_CHOICE;
    else if (ll_host_is_callable(value))
        it->sort = LL_IS_FUNCTION;
    else if (!ll_host_array(call, NULL, value, array))
        it->sort = ll_host_strings(call, value, array) ? LL_IS_TEXT : LL_IS_OTHER;
    if (LL_HOST_COPIES && it->sort == LL_IS_NUMBERS && array->rank == 1 && array->extent[0] == 1)
        array->rank = 0;
}

/* Among the kinds of one family, those of default integers and of double precision come first. */
static int ll_kind_cost(ll_type type)
{
    const int size = type.family == 'c' ? type.size / 2 : type.size;
    return type.family == 'i'                ? (size == 4   ? 0
                                                : size == 8 ? 1
                                                            : 4 - size)
           : type.family == 'l' || size == 8 ? 0
           : size == 4                       ? 1
                                             : 2;
}

static int ll_number_cost(ll_call *call, const ll_parameter *it, const ll_array *array)
{
    const char given = array->type.family == 'n' ? 'i' : array->type.family, wanted = it->type.family;
    if (!array->is_loose && ll_is_type(array->type, it->type))
        return 0;
    if ((given == 'l') != (wanted == 'l') || (given == 'c' && wanted != 'c')
        || (given == 'r' && wanted == 'i' && !LL_HOST_COPIES))
        return LL_NEVER;
    if (!array->is_loose && array->rank && it->intent != LL_IN && it->holding != LL_ALLOCATABLE && wanted != 'l')
        return LL_NEVER;
    /* An integer goes only where it keeps its value, and a number that has a kind is not rounded. */
    ll_array from = *array, converted;
    from.is_loose &= given != 'i';
    ll_temporary_array(call, &converted, array, it->type);
    if (ll_copy(call, NULL, &converted, &from))
        return LL_NEVER;
    return !array->is_loose + ll_kind_cost(it->type) + (given == wanted ? 0 : wanted == 'c' && given == 'i' ? 20 : 10);
}

static int ll_choice_cost(const ll_parameter *it, const ll_sorted *choice)
{
    const ll_type type = choice->array.type;
    const bool is_text = it->form == LL_TEXT || it->form == LL_NEW_TEXT,
               is_object = it->form == LL_OBJECT || it->form == LL_OBJECTS;
    if ((choice->array.rank < 0 ? it->rank == 0 : choice->array.rank != it->rank)
        || type.family
               != (is_text     ? 's'
                   : is_object ? 'o'
                               : it->type.family))
        return LL_NEVER;
    if (is_object)
        return choice->class == it->link ? 0 : LL_NEVER;
    if (type.family == 's' || type.family == 'l')
        return !ll_is_replaced(it);
    return type.size ? (type.size == it->type.size ? 0 : LL_NEVER) : ll_kind_cost(it->type);
}

/* A function of the host's has no types, so it goes where it fits and loses the least. */
static int ll_callback_cost(ll_call *call, const ll_parameter *it, ll_value callable)
{
    if (it->link < 0)
        return 30;
    const ll_signature *signature = &ll_interfaces[it->link].signature;
    int cost = 0;
    for (int at = 0; at < signature->count + signature->has_result; at++)
        if (signature->parameters[at].type.family == 'r' || signature->parameters[at].type.family == 'c')
            cost = cost > ll_kind_cost(signature->parameters[at].type) ? cost
                                                                       : ll_kind_cost(signature->parameters[at].type);
    return ll_way(call, &ll_interfaces[it->link], callable) < 0 ? LL_NEVER : cost;
}

static int ll_cost(ll_call *call, const ll_routine *routine, const ll_parameter *it, const ll_sorted *sorted,
                   ll_value value)
{
    const int rank = sorted->array.rank;
    if (sorted->sort == LL_IS_CHOICE)
        return it->flags & LL_MADE ? ll_choice_cost(it, sorted) : it->form == LL_ANY ? 30 : LL_NEVER;
    if (sorted->sort == LL_IS_NONE)
        return it->standing != LL_REQUIRED || it->flags & LL_NULLABLE || it->fixer >= 0 || it->form == LL_ANY
                       || it->type.family == 'p'
                   ? 0
                   : LL_NEVER;
    if (it->flags & LL_MADE && rank == 0 && sorted->sort == LL_IS_NUMBERS)
        return sorted->array.type.family == 'l' || it->form == LL_TEXT ? 0 : LL_NEVER;
    if ((it->form == LL_ANY && it->rank == 0) || it->type.family == 'u' || it->type.family == 'p')
        return 30;
    if (it->form == LL_CALLBACK)
        return sorted->sort == LL_IS_FUNCTION ? ll_callback_cost(call, it, value) : LL_NEVER;
    const bool is_cell = it->form == LL_REFERENCE && it->intent == LL_UNSTATED && rank == 1
                         && sorted->sort == LL_IS_NUMBERS && sorted->array.extent[0] == 1;
    const bool bends = it->rank < 0 || routine->flags & LL_ELEMENTAL || is_cell
                       || (LL_HOST_COPIES && rank == 0 && it->rank == 1) || (it->form == LL_OBJECTS && rank == 1);
    const int cost = rank == it->rank ? 0 : bends ? 5 : LL_NEVER;
    if (it->form == LL_ANY)
        return cost + 30;
    if (it->form == LL_OBJECT || it->form == LL_OBJECTS)
        return (sorted->sort == LL_IS_OBJECTS && ll_is_a(sorted->class, it->link)) ? cost
               : it->form == LL_OBJECTS && ll_host_length(value) == 0              ? 30
                                                                                   : LL_NEVER;
    if (it->form == LL_TEXT || it->form == LL_NEW_TEXT || it->type.family == 's')
        return sorted->sort == LL_IS_TEXT ? cost : LL_NEVER;
    return sorted->sort == LL_IS_NUMBERS && cost < LL_NEVER ? cost + ll_number_cost(call, it, &sorted->array)
                                                            : LL_NEVER;
}

/* What would differ between two specifics that fit equally well: the families and ranks of outputs and of callbacks. */
static uint64_t ll_gives(const ll_signature *signature, bool is_whole)
{
    uint64_t hash = 0;
    for (int at = 0; at < signature->count + is_whole * signature->has_result; at++) {
        const ll_parameter *it = &signature->parameters[at];
        const bool is_text = it->form == LL_TEXT || it->form == LL_NEW_TEXT;
        if (it->form == LL_CALLBACK && it->link >= 0 && !(it->flags & LL_OPTIONAL))
            hash = hash * 1000003 + ll_gives(&ll_interfaces[it->link].signature, true);
        else if (is_whole || ((it->flags & LL_MADE || ll_is_replaced(it)) && !(it->flags & LL_OPTIONAL)))
            hash = hash * 1000003
                   + (uint64_t)((is_text ? 's' : it->type.family) + 256 * (it->rank + 1) + 8192 * (it->link + 1));
    }
    return hash;
}

static ll_values ll_in_order(const ll_specific *specific, const ll_values *given, ll_value *reversed)
{
    if (!specific->is_reversed)
        return *given;
    reversed[0] = given->values[1], reversed[1] = given->values[0];
    return (ll_values){reversed, NULL, 2, 2};
}

LL_FAILS void ll_fail_to_choose(ll_call *call, const ll_callable *generic, const ll_routine *one,
                                const ll_routine *other)
{
    for (int at = 0; at < one->signature.count; at++)
        if ((one->signature.parameters[at].flags & (LL_MADE | LL_OPTIONAL)) == LL_MADE)
            ll_fail(call, LL_TYPE_ERROR,
                    "the specifics of %s differ in what they give; choose one by the type of an output, as in %s=%s",
                    generic->name, one->signature.parameters[at].name, LL_HOST_COPIES ? "double" : "float");
    ll_fail(call, LL_TYPE_ERROR,
            "these arguments fit several specifics of %s; call one by its own name, such as %s or %s", generic->name,
            one->name, other->name);
}

/* The specific that fits best, or NULL. Of those that give alike, the first has the greatest precision. */
static const ll_specific *ll_choose(ll_call *call, const ll_callable *generic, const ll_values *given)
{
    ll_sorted sorted[given->count + 1];
    const ll_specific *best = NULL, *rival = NULL;
    int least = LL_NEVER;
    for (int at = 0; at < given->count; at++)
        ll_sort(call, given->values[at], &sorted[at]);
    for (const ll_specific *it = generic->specifics; it < generic->specifics + generic->count; it++) {
        const ll_routine *routine = &ll_routines[it->routine];
        ll_value reversed[2];
        int places[routine->signature.count + 1], cost = 0;
        if (it->is_reversed && given->count != 2)
            continue;
        const ll_values values = ll_in_order(it, given, reversed);
        if (!ll_match(call, &routine->signature, &values, places, NULL))
            continue;
        for (int at = 0; at < routine->signature.count && cost < LL_NEVER; at++)
            if (places[at] >= 0)
                cost += ll_cost(call, routine, &routine->signature.parameters[at],
                                &sorted[places[at] ^ it->is_reversed], values.values[places[at]]);
        if (cost < least)
            best = it, rival = NULL, least = cost;
        else if (cost == least && best
                 && ll_gives(&routine->signature, false) != ll_gives(&ll_routines[best->routine].signature, false))
            rival = it;
    }
    if (rival)
        ll_fail_to_choose(call, generic, &ll_routines[best->routine], &ll_routines[rival->routine]);
    return best;
}

LL_FAILS void ll_fail_to_fit(ll_call *call, const ll_callable *generic, const ll_values *given)
{
    char all[LL_MESSAGE / 2] = "", words[128];
    for (int at = 0; at < given->count; at++) {
        ll_host_describe(call, given->values[at], words, sizeof words);
        ll_append(all, sizeof all, "%s%s%s%s", at ? ", " : "",
                  at < given->positional ? "" : given->names[at - given->positional], at < given->positional ? "" : "=",
                  words);
    }
    ll_fail(call, LL_TYPE_ERROR, "no specific of %s takes (%s)", generic->name, all);
}

/* What a generic gives if it may be passed over, as an operator or a constructor, and no specific fits. */
static char ll_passed_over;

static ll_value ll_call_callable(ll_call *call, const ll_callable *callable, ll_values given)
{
    ll_value reversed[2];
    const ll_specific *specific = callable->specifics;
    if (callable->count > 1 || callable->is_operator) {
        if (!(specific = ll_choose(call, callable, &given)) && callable->is_operator)
            return &ll_passed_over;
        if (!specific)
            ll_fail_to_fit(call, callable, &given);
        given = ll_in_order(specific, &given, reversed);
    }
    ll_routine *routine = &ll_routines[specific->routine];
    const ll_signature *signature = &routine->signature;
    int places[signature->count + 1];
    char fault[LL_MESSAGE];
    if (LL_UNLIKELY(routine->fault))
        ll_function(call, routine);
    if (!ll_match(call, signature, &given, places, fault))
        ll_fail(call, LL_TYPE_ERROR, "%s %s", callable->name, fault);
    for (int at = 0; at <= signature->count; at++)
        ll_start_argument(&call->arguments[at],
                          at < signature->count && places[at] >= 0 ? given.values[places[at]] : NULL);
    call->signature = signature;
    return ll_call_routine(call, routine, !callable->is_generic);
}

static __attribute__((noinline)) ll_value ll_call_as_usual(ll_call *call, const ll_callable *callable,
                                                           const ll_values *given)
{
    int most = 0;
    for (int at = 0; at < callable->count; at++)
        most = ll_routines[callable->specifics[at].routine].signature.count > most
                   ? ll_routines[callable->specifics[at].routine].signature.count
                   : most;
    ll_argument arguments[most + 1];
    call->arguments = arguments;
    return ll_call_callable(call, callable, *given);
}

static __attribute__((noinline)) void ll_call_any_way(ll_call *call, const ll_callable *callable,
                                                      const ll_values *given, ll_value volatile *output)
{
    ll_routine *routine = &ll_routines[callable->specifics->routine];
    const bool may_be_quick = routine->flags & LL_QUICK && routine->function && callable->count == 1
                              && !callable->is_operator && given->count == given->positional;
    if (!may_be_quick || !ll_call_quickly(call, routine, given, output))
        *output = ll_call_as_usual(call, callable, given);
}

/* The whole of a call, but for the release of its values and the raising of its fault. */
static ll_value ll_dispatch(ll_call *call, const ll_callable *callable, const ll_values *given)
{
    ll_value volatile output = NULL;
    ll_start(call, NULL, NULL);
    if (sigsetjmp(call->jump, 0) == 0)
        ll_call_any_way(call, callable, given, &output);
    ll_finish(call);
    return output;
}
