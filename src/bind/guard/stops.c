/* ---- Stops: catches each way in which Fortran ends the process ---- */

/* Whether this thread runs Fortran for a caller who wants to hear of stops. */
static bool ll_is_guarded(void);
/* If it returns, Fortran ends the process as it would have. */
static void ll_stopped(int status, const char *message);
/* Comes before each statement that writes to standard output. */
static void ll_will_print(void);
/* Comes after each I/O statement. */
static void ll_did_transfer(void);

#define LL_MESSAGE 1024

/* An I/O statement under way. Its unit is locked, so it must be ended before its procedure is left. */
typedef struct {
    void *state;
    void (*abandon)(void *);
    /* What the program handles by itself. */
    int handled;
    int32_t status;
    char message[256];
} ll_statement;

typedef struct {
    ll_statement open[16];
    /* What the runtime wrote to standard error last. */
    char said[LL_MESSAGE];
} ll_transfers;

/* Thread-local storage is scarce in a library that is loaded late, so only the count lies there. */
static __attribute__((tls_model("initial-exec"))) __thread int ll_open_count;
static pthread_key_t ll_transfers_key;

static ll_transfers *ll_own_transfers(void)
{
    ll_transfers *all = pthread_getspecific(ll_transfers_key);
    if (!all)
        pthread_setspecific(ll_transfers_key, all = calloc(1, sizeof *all));
    return all;
}

static ll_statement *ll_open_statement(void *state, void (*abandon)(void *))
{
    ll_transfers *all = ll_is_guarded() ? ll_own_transfers() : NULL;
    if (!all || ll_open_count == (int)LL_COUNT(all->open))
        return NULL;
    ll_statement *it = &all->open[ll_open_count++];
    it->state = state, it->abandon = abandon, it->handled = 0, it->message[0] = all->said[0] = 0;
    return it;
}

static ll_statement *ll_find_statement(const void *state)
{
    ll_statement *it = ll_open_count ? &ll_own_transfers()->open[ll_open_count - 1] : NULL;
    return it && it->state == state ? it : NULL;
}

LL_COLD void ll_abandon_statements(int left)
{
    while (ll_open_count > left) {
        const ll_statement *it = &ll_own_transfers()->open[--ll_open_count];
        if (it->abandon)
            it->abandon(it->state);
    }
}

/* The units that have been opened, each with its OPEN statement. One whose call was abandoned is closed when that
   statement runs again, which would otherwise fail, or go on reading in the middle of the file. */
static struct ll_unit {
    const char *file;
    int32_t line, number;
    size_t turn;
    bool is_abandoned;
} ll_units[64];
static size_t ll_unit_count;

static void ll_forget_unit(int32_t number)
{
    for (size_t at = 0; at < LL_COUNT(ll_units); at++)
        ll_units[at].file = ll_units[at].number == number ? NULL : ll_units[at].file;
}

static void ll_note_unit(const char *file, int32_t line, int32_t number)
{
    if (!ll_is_guarded())
        return;
    ll_forget_unit(number);
    ll_units[ll_unit_count % LL_COUNT(ll_units)] = (struct ll_unit){file, line, number, ll_unit_count, false};
    ll_unit_count++;
}

static void ll_close_abandoned_units(const char *file, int32_t line, void (*close_unit)(int32_t))
{
    for (struct ll_unit *it = ll_units; ll_is_guarded() && it < ll_units + LL_COUNT(ll_units); it++)
        if (it->is_abandoned && it->file && it->file == file && it->line == line)
            it->file = NULL, close_unit(it->number);
}

LL_COLD void ll_abandon_units(size_t first)
{
    for (size_t at = 0; at < LL_COUNT(ll_units); at++)
        ll_units[at].is_abandoned |= ll_units[at].turn >= first;
}

static int ll_trimmed(const char *text, size_t length)
{
    while (length > 0 && (text[length - 1] == ' ' || text[length - 1] == '\n'))
        length--;
    return (int)length;
}

__attribute__((format(printf, 2, 3))) LL_COLD void ll_stop(int status, const char *format, ...)
{
    char message[LL_MESSAGE];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    ll_stopped(status, message);
}

LL_COLD void ll_stop_with_text(bool is_error, const char *text, size_t length)
{
    ll_stop(is_error, "%sSTOP%s%.*s", is_error ? "ERROR " : "", length ? " " : "", ll_trimmed(text, length),
            length ? text : "");
}

LL_COLD void ll_note_said(const char *text, size_t length)
{
    ll_transfers *all = ll_is_guarded() && !ll_open_count ? ll_own_transfers() : NULL;
    const size_t used = all ? strlen(all->said) : 0;
    if (all)
        snprintf(all->said + used, sizeof all->said - used, "%.*s", (int)length, text);
}

/* The runtime has found a fault by itself, and has said what it is. */
LL_COLD void ll_stop_as_said(int status, const char *otherwise)
{
    char said[LL_MESSAGE] = "";
    ll_transfers *all = ll_is_guarded() ? ll_own_transfers() : NULL;
    if (all)
        strcpy(said, all->said), all->said[0] = 0;
    ll_stop(status, "%.*s", said[0] ? ll_trimmed(said, strlen(said)) : LL_MESSAGE, said[0] ? said : otherwise);
}

LL_HOOK(void, exit, int status)
{
    char words[64];
    snprintf(words, sizeof words, "the library called exit(%d)", status);
    ll_stop_as_said(status, words);
    ll_next_exit(status);
}

LL_HOOK(void, abort, void)
{
    ll_stop_as_said(134, "the library called abort");
    ll_next_abort();
}
