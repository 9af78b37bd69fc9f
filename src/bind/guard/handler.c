/* ---- A handler for C and C++ ---- */

static void (*ll_handler)(const char *message, int status);

static bool ll_is_guarded(void) { return ll_handler != NULL; }
static void ll_will_print(void) {}
static void ll_did_transfer(void) {}

static void ll_stopped(int status, const char *message)
{
    if (!ll_handler)
        return;
    ll_abandon_statements(0);
    ll_handler(message, status);
}

static void ll_hook_library(void)
{
    /* A library that is not shared is a part of the program. */
    ll_library = dlopen(LL_LIBRARY_FILE, RTLD_LAZY | RTLD_NOLOAD);
    ll_library = ll_library ? ll_library : dlopen(NULL, RTLD_LAZY);
    ll_list_files(NULL);
    ll_hook_stops();
}

#ifdef __cplusplus
#error "compile this file as C: cc -c"
#endif

void LL_ON_STOP(void (*handler)(const char *message, int status))
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, ll_hook_library);
    ll_handler = handler;
}
