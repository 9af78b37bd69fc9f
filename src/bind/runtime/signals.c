/* ---- Signals: Ctrl-C in a long computation ---- */

/* Linux lets a timer signal one thread. glibc before 2.34 has the calls in another library, so they are made raw. */
#define LL_TO_THREAD 4
static int ll_retry_timer;
static const void *ll_interpreter;

static void ll_obey_signals(ll_call *call, void *nothing) { (void)nothing, ll_host_obey_signals(call); }

static void ll_stop_retrying(ll_call *call)
{
    call->is_signalled = false;
    syscall(SYS_timer_delete, ll_retry_timer);
}

static void ll_did_transfer(void)
{
    if (ll_is_guarded() && ll_current->is_signalled && !ll_open_count && ll_can_jump(ll_current))
        ll_stop_retrying(ll_current), ll_visit_briefly(ll_obey_signals);
}

/* Whether the thread was in Fortran's own code, and not in the C library or a runtime. */
static bool ll_is_in_plain_code(const ucontext_t *context)
{
#ifdef __x86_64__
    const uintptr_t place = (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
    const uintptr_t place = context->uc_mcontext.pc;
#else
    const uintptr_t place = !context;
#endif
    /* This file may be the library too, and its hook for free takes a lock. */
    if (pthread_mutex_trylock(&ll_pins_lock) != 0)
        return false;
    pthread_mutex_unlock(&ll_pins_lock);
    for (const ll_file *file = ll_files; file < ll_files + ll_file_count; file++)
        if (place >= file->start && place < file->end)
            return file->is_plain;
    return false;
}

/* It is exported, so that the bindings of other libraries know it by its name. */
__attribute__((visibility("default"))) void linklens_on_signal(int number, siginfo_t *info, void *context)
{
    const bool is_main = syscall(SYS_gettid) == getpid();
    if (info->si_code != SI_TIMER || info->si_value.sival_ptr != &ll_retry_timer)
        ll_host_trip(number);
    if (!is_main && ll_owner && info->si_code != SI_TKILL)
        syscall(SYS_tgkill, getpid(), getpid(), number);
    ll_call *call = ll_current;
    if (!is_main || !ll_is_guarded())
        return;
    if (!ll_open_count && ll_is_in_plain_code(context) && ll_can_jump(call)) {
        /* Here the host may run as in a callback. If it raises nothing, Fortran goes on. */
        linklens_thunk *entered = linklens_entered;
        if (call->is_signalled)
            ll_stop_retrying(call);
        pthread_sigmask(SIG_SETMASK, &((ucontext_t *)context)->uc_sigmask, NULL);
        ll_visit_briefly(ll_obey_signals);
        linklens_entered = entered;
    } else if (!call->is_signalled) {
        struct sigevent event = {
            .sigev_notify = LL_TO_THREAD, .sigev_signo = number, .sigev_value.sival_ptr = &ll_retry_timer};
        const struct itimerspec often = {{0, 500000}, {0, 500000}};
        event._sigev_un._tid = getpid();
        call->is_signalled = syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &ll_retry_timer) == 0;
        if (call->is_signalled)
            syscall(SYS_timer_settime, ll_retry_timer, 0, &often, NULL);
    }
}

/* Stands in for the interpreter's handlers, which only set a flag. Those of anyone else stay. */
static void ll_arm_signals(void)
{
    static const int numbers[] = {LL_HOST_SIGNALS};
    for (size_t at = 0; at < LL_COUNT(numbers); at++) {
        struct sigaction action;
        Dl_info found, interpreter;
        if (sigaction(numbers[at], NULL, &action) != 0 || action.sa_sigaction == linklens_on_signal
            || action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN
            || !dladdr((void *)action.sa_sigaction, &found) || !dladdr(ll_interpreter, &interpreter))
            continue;
        if (found.dli_fbase == interpreter.dli_fbase
            || (found.dli_sname && strcmp(found.dli_sname, "linklens_on_signal") == 0)) {
            action.sa_sigaction = linklens_on_signal, action.sa_flags = (action.sa_flags & SA_RESTART) | SA_SIGINFO;
            sigaction(numbers[at], &action, NULL);
        }
    }
}
