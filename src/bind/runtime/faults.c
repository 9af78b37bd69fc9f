/* ---- The life of a call: its temporaries, and the jump that ends it early ---- */

#define LL_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define LL_FAILS __attribute__((noreturn)) LL_COLD

static inline void ll_start(ll_call *call, const ll_signature *signature, ll_argument *arguments)
{
    call->signature = signature, call->arguments = arguments, call->temporaries = NULL, call->fences = NULL;
    call->held = call->first_held, call->held_count = 0, call->held_room = LL_COUNT(call->first_held);
    call->fault = LL_NO_FAULT, call->message = call->warning = NULL, call->error = NULL;
    call->is_in_fortran = call->is_running = call->has_lent = false;
}

static inline void ll_start_argument(ll_argument *it, ll_value given)
{
    it->given = given, it->output = NULL, it->address = NULL, it->length = 0;
    it->is_ready = it->is_viewed = it->is_inferred = it->is_copy = it->is_watched = it->is_roomy = false;
}

/* The first fault stands. */
LL_COLD void ll_note_fault(ll_call *call, int fault, const char *message)
{
    if (!call->fault)
        call->fault = fault, call->message = strdup(message);
}

__attribute__((format(printf, 3, 4))) LL_FAILS void ll_fail(ll_call *call, int fault, const char *format, ...)
{
    char message[LL_MESSAGE];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    ll_note_fault(call, fault, message);
    siglongjmp(call->jump, 1);
}

LL_FAILS void ll_wrong(ll_call *call, const char *name, const char *wanted, ll_value value)
{
    char words[128];
    ll_host_describe(call, value, words, sizeof words);
    ll_fail(call, LL_TYPE_ERROR, "%s must be %s, not %s", name, wanted, words);
}

__attribute__((format(printf, 3, 4))) LL_COLD void ll_append(char *text, size_t room, const char *format, ...)
{
    const size_t used = strlen(text);
    va_list values;
    va_start(values, format);
    vsnprintf(text + used, room - used, format, values);
    va_end(values);
}

static void *ll_allocate(ll_call *call, size_t size)
{
    void *memory = size < PTRDIFF_MAX ? malloc(size + 1) : NULL;
    if (!memory)
        ll_fail(call, LL_NO_MEMORY, "cannot allocate %zu bytes", size);
    return memory;
}

/* Memory that lasts to the end of the call. `undo` may be NULL. */
static void *ll_temporary_memory(ll_call *call, size_t size, void (*undo)(void *))
{
    ll_temporary *it = ll_allocate(call, size < PTRDIFF_MAX ? sizeof *it + size : size);
    it->next = call->temporaries, it->undo = undo, call->temporaries = it;
    return undo ? memset(it->data, 0, size) : it->data;
}

static inline void ll_undo(ll_call *call)
{
    for (ll_temporary *it; (it = call->temporaries); free(it)) {
        call->temporaries = it->next;
        if (it->undo)
            it->undo(it->data);
    }
}

static void *ll_need_symbol(ll_call *call, const char *symbol)
{
    void *address = ll_symbol(symbol);
    if (!address)
        ll_fail(call, LL_UNDEFINED, "the library and those that it needs do not define %s", symbol);
    return address;
}
