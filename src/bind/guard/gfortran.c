/* ---- The entries of gfortran's runtime that can end the process ---- */

LL_HOOK(void, stop_string, const char *text, size_t length, bool quiet)
{
    ll_stop_with_text(false, text, length);
    ll_next_stop_string(text, length, quiet);
}

LL_HOOK(void, error_stop_string, const char *text, size_t length, bool quiet)
{
    ll_stop_with_text(true, text, length);
    ll_next_error_stop_string(text, length, quiet);
}

LL_HOOK(void, stop_numeric, int code, bool quiet)
{
    ll_stop(code, "STOP %d", code);
    ll_next_stop_numeric(code, quiet);
}

LL_HOOK(void, error_stop_numeric, int code, bool quiet)
{
    ll_stop(code, "ERROR STOP %d", code);
    ll_next_error_stop_numeric(code, quiet);
}

#define LL_FORMAT(message, format) \
    char message[LL_MESSAGE]; \
    va_list values; \
    va_start(values, format); \
    vsnprintf(message, sizeof message, format, values); \
    va_end(values)

LL_HOOK(void, runtime_error, const char *format, ...)
{
    LL_FORMAT(message, format);
    ll_stop(2, "%s", message);
    ll_next_runtime_error("%s", message);
}

LL_HOOK(void, runtime_error_at, const char *place, const char *format, ...)
{
    LL_FORMAT(message, format);
    ll_stop(2, "%s: %s", place, message);
    ll_next_runtime_error_at(place, "%s", message);
}

LL_HOOK(void, os_error_at, const char *place, const char *format, ...)
{
    LL_FORMAT(message, format);
    ll_stop(1, "%s: %s", place, message);
    ll_next_os_error_at(place, "%s", message);
}

LL_HOOK(ssize_t, writev, int file, const struct iovec *pieces, int count)
{
    for (int at = 0; file == STDERR_FILENO && at < count; at++)
        ll_note_said(pieces[at].iov_base, pieces[at].iov_len);
    return ll_next_writev(file, pieces, count);
}

LL_HOOK(ssize_t, write, int file, const void *text, size_t length)
{
    if (file == STDERR_FILENO)
        ll_note_said(text, length);
    return ll_next_write(file, text, length);
}

/* How the block of every I/O statement begins. */
typedef struct {
    int32_t flags, unit;
    const char *file;
    int32_t line;
    size_t message_length;
    char *message;
    int32_t *status;
} ll_block;
/* The low bits of the flags tell the outcome: 1, 2 or 3, for which there may be ERR=, END= or EOR=. */
enum { LL_OUTCOME = 3, LL_HAS_LABEL = 2, LL_HAS_IOSTAT = 32, LL_HAS_IOMSG = 64 };

/* A statement with no IOSTAT= is lent one. It then ends in good order, and leaves its unit usable. */
static void ll_begin(ll_block *block, void (*abandon)(void *))
{
    ll_statement *it = ll_open_statement(block, abandon);
    if (!it)
        return;
    it->handled = block->flags;
    if (block->flags & LL_HAS_IOSTAT)
        return;
    if (!(block->flags & LL_HAS_IOMSG))
        block->message = it->message, block->message_length = sizeof it->message;
    block->status = &it->status, block->flags |= LL_HAS_IOSTAT | LL_HAS_IOMSG;
}

static void ll_end(ll_block *block)
{
    const ll_statement *it = ll_find_statement(block);
    if (!it)
        return;
    const int outcome = block->flags & LL_OUTCOME, length = outcome && !(it->handled & LL_HAS_IOSTAT)
                                                                ? ll_trimmed(block->message, block->message_length)
                                                                : 0;
    ll_open_count--;
    if (outcome && !(it->handled & (LL_HAS_IOSTAT | LL_HAS_LABEL << outcome)))
        ll_hook_runtime_error("At line %d of file %s: %.*s", block->line, block->file, length, block->message);
    ll_did_transfer();
}

#define LL_TRANSFER(name, is_output) \
    LL_HOOK(void, name##_done, ll_block *block) \
    { \
        ll_next_##name##_done(block); \
        ll_end(block); \
    } \
    static void ll_abandon_##name(void *block) \
    { \
        ((ll_block *)block)->flags = (((ll_block *)block)->flags & ~LL_OUTCOME) | 1; \
        ll_next_##name##_done(block); \
    } \
    LL_HOOK(void, name, ll_block *block) \
    { \
        if (is_output && block->unit == 6) \
            ll_will_print(); \
        ll_begin(block, ll_abandon_##name); \
        ll_next_##name(block); \
    }
LL_TRANSFER(st_read, false)
LL_TRANSFER(st_write, true)

#define LL_STATEMENTS(X) X(st_inquire) X(st_rewind) X(st_backspace) X(st_endfile) X(st_flush)
#define LL_STATEMENT(name) \
    LL_HOOK(void, name, ll_block *block) \
    { \
        ll_begin(block, NULL); \
        ll_next_##name(block); \
        ll_end(block); \
    }
LL_STATEMENTS(LL_STATEMENT)

LL_HOOK(void, st_close, ll_block *block)
{
    ll_forget_unit(block->unit);
    ll_begin(block, NULL);
    ll_next_st_close(block);
    ll_end(block);
}

static void ll_close_unit(int32_t number)
{
    int32_t status;
    struct {
        ll_block block;
        void *rest[4];
    } closing = {.block = {.flags = LL_HAS_IOSTAT, .unit = number, .status = &status}};
    ll_next_st_close(&closing.block);
}

LL_HOOK(void, st_open, ll_block *block)
{
    ll_close_abandoned_units(block->file, block->line, ll_close_unit);
    ll_begin(block, NULL);
    ll_next_st_open(block);
    if (!(block->flags & LL_OUTCOME))
        ll_note_unit(block->file, block->line, block->unit);
    ll_end(block);
}

static void (*ll_flush_unit)(const int32_t *unit);

LL_COLD void ll_flush_output(void)
{
    if (ll_flush_unit)
        ll_flush_unit(&(int32_t){6});
}

LL_COLD void ll_hook_stops(void)
{
#define X(name) LL_ENTRY("_gfortran_", name)
    static const ll_hook hooks[] = {
        X(stop_string) X(error_stop_string) X(stop_numeric) X(error_stop_numeric) X(runtime_error) X(runtime_error_at)
            X(os_error_at) X(st_read) X(st_read_done) X(st_write) X(st_write_done) X(st_open) X(st_close)
                LL_STATEMENTS(X) LL_ENTRY("", exit) LL_ENTRY("", abort) LL_ENTRY("", write)
                    LL_ENTRY("", writev){"_gfortran_flush_i4", NULL, (void **)&ll_flush_unit},
    };
#undef X
    pthread_key_create(&ll_transfers_key, free);
    ll_install(hooks, LL_COUNT(hooks));
}
