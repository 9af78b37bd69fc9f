/* ---- The entries of LLVM Flang's runtime that can end the process ---- */

LL_HOOK(void, StopStatementText, const char *text, size_t length, bool is_error, bool quiet)
{
    ll_stop_with_text(is_error, text, length);
    ll_next_StopStatementText(text, length, is_error, quiet);
}

LL_HOOK(void, StopStatement, int code, bool is_error, bool quiet)
{
    ll_stop(code, code ? "%sSTOP %d" : "%sSTOP", is_error ? "ERROR " : "", code);
    ll_next_StopStatement(code, is_error, quiet);
}

LL_HOOK(void, Exit, int status)
{
    ll_stop(status, "the library called exit(%d)", status);
    ll_next_Exit(status);
}

/* It is how the runtime reports a fault, just before it aborts. */
LL_COLD void ll_note_format(const char *format, va_list values)
{
    char message[LL_MESSAGE];
    va_list copy;
    va_copy(copy, values);
    vsnprintf(message, sizeof message, format, copy);
    va_end(copy);
    ll_note_said(message, strlen(message));
}

LL_HOOK(int, vfprintf, FILE *file, const char *format, va_list values)
{
    ll_note_format(format, values);
    return ll_next_vfprintf(file, format, values);
}

LL_HOOK(int, vfprintf_chk, FILE *file, int level, const char *format, va_list values)
{
    ll_note_format(format, values);
    return ll_next_vfprintf_chk(file, level, format, values);
}

enum { LL_HANDLES_ERRORS = 1, LL_HANDLES_END = 2, LL_HANDLES_RECORD_END = 4 };
static void (*ll_get_message)(void *cookie, char *message, size_t length);

LL_HOOK(void, EnableHandlers, void *cookie, bool iostat, bool err, bool end, bool eor, bool iomsg)
{
    ll_statement *it = ll_find_statement(cookie);
    if (it)
        it->handled = iostat ? ~0 : err * LL_HANDLES_ERRORS | end * LL_HANDLES_END | eor * LL_HANDLES_RECORD_END;
    ll_next_EnableHandlers(cookie, iostat, err, end, eor, iomsg);
}

LL_HOOK(int, EndIoStatement, void *cookie)
{
    ll_statement *it = ll_find_statement(cookie);
    if (!it)
        return ll_next_EndIoStatement(cookie);
    ll_get_message(cookie, it->message, sizeof it->message);
    const int status = ll_next_EndIoStatement(cookie);
    ll_open_count--;
    if (status
        && !(it->handled
             & (status == -1   ? LL_HANDLES_END
                : status == -2 ? LL_HANDLES_RECORD_END
                               : LL_HANDLES_ERRORS))) {
        ll_stop(2, "%.*s", ll_trimmed(it->message, sizeof it->message), it->message);
        ll_next_exit(2);
    }
    ll_did_transfer();
    return status;
}

static void ll_abandon(void *cookie) { ll_next_EndIoStatement(cookie); }

/* Each statement is lent an IOSTAT=. It then ends in good order, and leaves its unit usable. */
static void *ll_begin(void *cookie)
{
    if (ll_get_message && ll_open_statement(cookie, ll_abandon))
        ll_next_EnableHandlers(cookie, true, false, false, false, true);
    return cookie;
}

/* Each with the argument that holds its unit, if it may print. None takes more than nine, all of them words. */
#define LL_STATEMENTS(X) \
    X(BeginExternalListOutput, a) \
    X(BeginExternalFormattedOutput, d) \
    X(BeginExternalListInput, 0) X(BeginExternalFormattedInput, 0) X(BeginUnformattedOutput, 0) \
        X(BeginUnformattedInput, 0) X(BeginInternalListOutput, 0) X(BeginInternalListInput, 0) \
            X(BeginInternalFormattedOutput, 0) X(BeginInternalFormattedInput, 0) X(BeginInternalArrayListOutput, 0) \
                X(BeginInternalArrayListInput, 0) X(BeginInternalArrayFormattedOutput, 0) \
                    X(BeginInternalArrayFormattedInput, 0) X(BeginFlush, 0) X(BeginBackspace, 0) X(BeginEndfile, 0) \
                        X(BeginRewind, 0) X(BeginInquireUnit, 0) X(BeginInquireFile, 0)
#define LL_STATEMENT(name, unit) \
    LL_HOOK(void *, name, long a, long b, long c, long d, long e, long f, long g, long h, long i) \
    { \
        if ((int)unit == 6) \
            ll_will_print(); \
        return ll_begin(ll_next_##name(a, b, c, d, e, f, g, h, i)); \
    }
LL_STATEMENTS(LL_STATEMENT)

LL_HOOK(void *, BeginClose, int unit, const char *file, int line)
{
    ll_forget_unit(unit);
    return ll_begin(ll_next_BeginClose(unit, file, line));
}

static void ll_close_unit(int32_t number)
{
    if (ll_next_BeginClose)
        ll_next_EndIoStatement(ll_next_BeginClose(number, "", 0));
}

LL_HOOK(void *, BeginOpenUnit, int unit, const char *file, int line)
{
    ll_close_abandoned_units(file, line, ll_close_unit), ll_note_unit(file, line, unit);
    return ll_begin(ll_next_BeginOpenUnit(unit, file, line));
}

/* The statement that `GetNewUnit` belongs to. */
static struct ll_unit ll_opening;

LL_HOOK(void *, BeginOpenNewUnit, const char *file, int line)
{
    ll_close_abandoned_units(ll_opening.file = file, ll_opening.line = line, ll_close_unit);
    return ll_begin(ll_next_BeginOpenNewUnit(file, line));
}

LL_HOOK(bool, GetNewUnit, void *cookie, int *unit, int kind)
{
    const bool is_open = ll_next_GetNewUnit(cookie, unit, kind);
    if (is_open && kind >= 4)
        ll_note_unit(ll_opening.file, ll_opening.line, *unit);
    return is_open;
}

LL_COLD void ll_flush_output(void)
{
    if (ll_next_BeginFlush)
        ll_next_EndIoStatement(ll_next_BeginFlush(6, 0, 0, 0, 0, 0, 0, 0, 0));
}

LL_COLD void ll_hook_stops(void)
{
#define X(name, unit) LL_ENTRY("_FortranAio", name)
    static const ll_hook hooks[] = {
        LL_ENTRY("_FortranA", StopStatementText) LL_ENTRY("_FortranA", StopStatement) LL_ENTRY("_FortranA", Exit)
            X(EnableHandlers, 0) X(EndIoStatement, 0) LL_STATEMENTS(X) X(BeginClose, 0) X(BeginOpenUnit, 0)
                X(BeginOpenNewUnit, 0) X(GetNewUnit, 0) LL_ENTRY("", exit) LL_ENTRY("", abort) LL_ENTRY("", vfprintf)
                    LL_ENTRY("__", vfprintf_chk){"_FortranAioGetIoMsg", NULL, (void **)&ll_get_message},
    };
#undef X
    pthread_key_create(&ll_transfers_key, free);
    ll_install(hooks, LL_COUNT(hooks));
}
