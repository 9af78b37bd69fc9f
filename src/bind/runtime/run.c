/* ---- Going into Fortran, and coming out by a return, a stop, a signal or a callback ----

   Fortran keeps large locals in static memory, so one thread runs it at a time. While that thread is in a callback,
   others may call what never calls back, just as the callback itself could. */

static __attribute__((tls_model("initial-exec"))) __thread ll_call *ll_current;
/* The outermost call of the thread whose turn it is. */
static ll_call *ll_owner;
/* How many calls run while the host's other threads do. */
static int ll_unlocked_count;
static size_t ll_lease_count;
/* Fortran may call back from threads of its own, which then need the host unlocked. */
static bool ll_has_threads;
static int (*ll_parallel_level)(void);

/* How much of the stack nested calls may take: they would overflow it before the host noticed an endless recursion. */
#define LL_MOST_STACK (6 << 20)

static void ll_arm_signals(void);
static void ll_stop_retrying(ll_call *call);
static void ll_arm_traps(void);

/* A jump out of a parallel region would leave its other threads waiting. */
static bool ll_can_jump(const ll_call *call)
{
    return !ll_parallel_level || ll_parallel_level() == call->parallel_level;
}

static bool ll_is_guarded(void) { return ll_current && ll_current->is_in_fortran; }

LL_FAILS void ll_jump(ll_call *call)
{
    call->is_in_fortran = false;
    ll_abandon_statements(call->open_count), ll_abandon_units(call->unit_count);
    siglongjmp(call->jump, 1);
}

static void ll_stopped(int status, const char *message)
{
    ll_call *call = ll_is_guarded() ? ll_current : NULL;
    if (call && ll_can_jump(call)) {
        call->status = status;
        ll_note_fault(call, LL_STOP, message);
        ll_jump(call);
    }
    if (ll_owner && ll_parallel_level && ll_parallel_level() > 0) {
        /* The process must end, but not as if all were well. */
        dprintf(STDERR_FILENO, "%s\nThat was in an OpenMP parallel region, which cannot be left.\n", message);
        ll_next_exit(status ? status : 1);
    }
}

static void ll_unlock(ll_call *call)
{
    call->is_unlocked = true, ll_unlocked_count++;
    call->thread = ll_host_unlock();
}

static void ll_lock(ll_call *call)
{
    ll_host_lock(call->thread);
    call->is_unlocked = false, ll_unlocked_count--;
}

static inline void ll_leave(ll_call *call)
{
    call->is_in_fortran = call->is_running = false, ll_current = call->outer;
    if (LL_UNLIKELY(call->must_flush))
        ll_flush_output();
    if (call->is_unlocked)
        ll_lock(call);
    if (LL_UNLIKELY(call->is_signalled))
        ll_stop_retrying(call);
    if (ll_owner == call)
        ll_owner = NULL;
}

static inline void ll_run(ll_call *call, ll_routine *routine, ll_invoker *invoke, void *function, ll_word *words,
                          ll_word *result)
{
    ll_call *outer = ll_current;
    const bool needs_unlocking = ll_has_threads && ll_lease_count;
    while (LL_UNLIKELY(ll_owner) && !outer && (ll_unlocked_count || needs_unlocking || routine->flags & LL_CALLS_BACK))
        ll_host_wait(call);
    call->outermost = outer && outer->outermost ? outer->outermost : call;
    if (LL_UNLIKELY((char *)call->outermost - (char *)call > LL_MOST_STACK))
        ll_fail(call, LL_RUNTIME_ERROR, "callbacks and calls of the library nest too deeply");
    ll_owner = ll_owner ? ll_owner : call;
    call->is_owners = outer ? outer->is_owners : ll_owner == call;
    call->outer = outer, call->routine = routine, call->open_count = ll_open_count, call->unit_count = ll_unit_count;
    call->parallel_level = LL_UNLIKELY(ll_parallel_level) && outer ? ll_parallel_level() : 0;
    call->is_unlocked = call->is_signalled = call->has_printed = call->must_flush = false, call->is_running = true;
    if (LL_UNLIKELY(call->fences))
        ll_arm_traps();

    /* A routine that is called again within one tick of the clock is quick, and spared what only a long call needs. */
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    const bool may_be_long = routine->last_tick != now.tv_nsec + now.tv_sec;
    if (LL_UNLIKELY(may_be_long))
        routine->last_tick = now.tv_nsec + now.tv_sec, ll_arm_signals(), ll_arm_traps();
    if (LL_UNLIKELY(may_be_long || needs_unlocking) && call->is_owners)
        ll_unlock(call);

    ll_current = call, call->is_in_fortran = true;
    invoke(function, words, result);
    ll_leave(call);
    if (LL_UNLIKELY(call->fault))
        siglongjmp(call->jump, 1);
}

static void ll_invoke_with_address(void *function, ll_word *words, ll_word *result)
{
    result->p = ((void *(*)(void *, void *, void *))function)(words[0].p, words[1].p, words[2].p);
}

/* For the shim's functions that take up to three addresses, and may give one. */
static void *ll_run_function(ll_call *call, void *function, void *first, void *second, void *third)
{
    static ll_routine any;
    ll_word words[] = {{first}, {second}, {third}}, result;
    ll_run(call, &any, ll_invoke_with_address, function, words, &result);
    return result.p;
}

/* Ends a call, whether it returned or jumped. Its values are still held. */
static inline void ll_finish(ll_call *call)
{
    if (LL_UNLIKELY(call->is_running))
        ll_leave(call);
    ll_undo(call);
}

/* Whether it lies in Fortran's frames above a callback that was given objects. */
static __attribute__((unused)) bool ll_is_on_lent_stack(const void *address)
{
    for (const ll_call *it = ll_current; it; it = it->outer)
        if (it->has_lent && (const void *)it <= address && address < (const void *)it->outer)
            return true;
    return false;
}

typedef struct {
    ll_call call;
    void (*action)(ll_call *, void *);
    void *data;
} ll_visit;

static void ll_attempt(void *data)
{
    ll_visit *visit = data;
    if (sigsetjmp(visit->call.jump, 0) == 0)
        visit->action(&visit->call, visit->data);
}

/* Runs the host's code from within Fortran. A fault goes to the call that is under way, at once if that can be. */
static void ll_visit_host(void (*action)(ll_call *, void *), void *data)
{
    ll_call *const current = ll_current, *const own = current && current->is_running ? current : NULL;
    ll_call *const caller = own ? own : ll_owner;
    int state = 0;
    if (own) {
        own->is_in_fortran = false;
        if (LL_UNLIKELY(own->must_flush) && !ll_open_count)
            ll_flush_output(), own->must_flush = false;
        if (own->is_unlocked && ll_has_threads)
            ll_host_lock(own->thread);
        else if (LL_UNLIKELY(own->is_unlocked))
            ll_lock(own);
        own->has_printed = false;
    } else if (ll_has_threads = true, !ll_host_attach(&state)) {
        if (caller && !__atomic_exchange_n(&caller->fault, LL_RUNTIME_ERROR, __ATOMIC_SEQ_CST))
            caller->message = strdup("the library called back from a thread of its own; set OMP_NUM_THREADS=1");
        return;
    }

    if (!caller || !caller->fault) {
        ll_visit visit;
        visit.action = action, visit.data = data;
        ll_start(&visit.call, NULL, NULL);
        visit.call.outer = own, visit.call.outermost = own ? own->outermost : NULL,
        visit.call.is_owners = !own || own->is_owners, ll_current = &visit.call;
        ll_host_shield(&visit.call, ll_attempt, &visit);
        ll_finish(&visit.call);
        ll_host_release(&visit.call, 0);
        if (LL_UNLIKELY(visit.call.has_lent) && own && ll_lose_stack(&visit.call, own))
            ll_note_fault(
                &visit.call, LL_VALUE_ERROR,
                "the callback kept a slice of an array that lies on Fortran's stack; keep a copy of the slice");
        ll_current = current;
        if (LL_UNLIKELY(visit.call.fault) && caller && !caller->fault)
            caller->message = visit.call.message, caller->error = visit.call.error, caller->status = visit.call.status,
            caller->fault = visit.call.fault;
        else if (LL_UNLIKELY(visit.call.fault))
            ll_host_report(&visit.call);
    }

    if (!own) {
        ll_host_detach(state);
        return;
    }
    if (own->is_unlocked)
        own->thread = ll_host_unlock();
    if (LL_UNLIKELY(own->fault) && ll_can_jump(own))
        ll_jump(own);
    own->is_in_fortran = true;
}

/* As `ll_visit_host`, for what is no callback, and so should not keep other threads waiting afterwards. */
LL_COLD void ll_visit_briefly(void (*action)(ll_call *, void *))
{
    ll_call *call = ll_current;
    const bool was_unlocked = call->is_unlocked;
    ll_visit_host(action, NULL);
    call->is_in_fortran = false;
    if (was_unlocked && !call->is_unlocked)
        ll_unlock(call);
    call->is_in_fortran = true;
}

static void ll_flush_host(ll_call *call, void *nothing) { (void)nothing, ll_host_flush(call); }

/* Each language has a buffer of its own, so each is emptied before the other writes. */
static void ll_will_print(void)
{
    if (!ll_is_guarded())
        return;
    if (!ll_current->has_printed)
        ll_visit_briefly(ll_flush_host);
    ll_current->has_printed = ll_current->must_flush = true;
}

static void ll_call_undefined(void)
{
    ll_stopped(127, "the library called a procedure that no library defines; bind it again with that one named");
    ll_next_abort();
}

/* Opens the library, or gives the loader's words. `path` is NULL if it is this very file. */
LL_COLD const char *ll_load(const char *path, const void *host)
{
    Dl_info self;
    dladdr((void *)ll_load, &self);
    /* The hooks lead here, so this file must stay. */
    void *own = dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    if (ll_library)
        return NULL;
    ll_library = path ? dlopen(path, RTLD_NOW) : own;
    const bool is_whole = ll_library;
    if (!is_whole && !(ll_library = dlopen(path, RTLD_LAZY)))
        return dlerror();
    ll_list_files(host);
    ll_hook_stops();
    ll_hook_frees();
    /* What does not need a missing procedure still works. */
    for (const ll_file *file = ll_files; !is_whole && file < ll_files + ll_file_count; file++)
        LL_EACH_RELOCATION(file, it)
            if (ELF64_ST_BIND(ll_target(file, it)->st_info) == STB_GLOBAL
                && !ll_bound_symbol(file->strings + ll_target(file, it)->st_name))
                ll_redirect(file, it, (void *)ll_call_undefined);
    ll_parallel_level = (int (*)(void))ll_symbol("omp_get_level");
    ll_has_threads = ll_parallel_level;
    return NULL;
}
