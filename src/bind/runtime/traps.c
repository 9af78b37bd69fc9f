/* ---- Traps that have done no harm yet: a null address, a division by zero, and an overrun that meets a fence ---- */

/* A copy of an array that ends where memory that cannot be touched begins. */
typedef struct ll_fence {
    struct ll_fence *next;
    const char *name;
    char *memory;
    size_t usable, count;
} ll_fence;

#define LL_FENCE_SIZE ((size_t)1 << 28)
/* No system maps the addresses below this. */
#define LL_NEAR_NULL 4096

static struct {
    int number;
    struct sigaction old;
} ll_traps[] = {{.number = SIGSEGV}, {.number = SIGFPE}};

LL_COLD void ll_explain_trap(ll_call *call, int number, const siginfo_t *info)
{
    char message[LL_MESSAGE];
    for (const ll_fence *it = number == SIGSEGV ? call->fences : NULL; it; it = it->next)
        if ((size_t)((char *)info->si_addr - it->memory - it->usable) < LL_FENCE_SIZE) {
            snprintf(message, sizeof message, "%s is too small: Fortran went past its %zu elements", it->name,
                     it->count);
            ll_note_fault(call, LL_VALUE_ERROR, message);
        }
    if (number == SIGFPE)
        ll_note_fault(call, LL_STOP,
                      info->si_code == FPE_INTDIV ? "integer division by zero" : "floating-point exception");
    else if ((uintptr_t)info->si_addr + LL_NEAR_NULL < 2 * LL_NEAR_NULL && info->si_code == SEGV_MAPERR)
        ll_note_fault(call, LL_STOP, "the library used something that is absent, or not allocated or associated");
}

static void ll_on_trap(int number, siginfo_t *info, void *context)
{
    ll_call *call = ll_is_guarded() && info->si_code > 0 && ll_can_jump(ll_current) ? ll_current : NULL;
    if (call)
        ll_explain_trap(call, number, info);
    if (call && call->fault) {
        pthread_sigmask(SIG_SETMASK, &((ucontext_t *)context)->uc_sigmask, NULL);
        call->status = 128 + number;
        ll_jump(call);
    }
    /* The trap comes again, to the handler before this one. Should that lead back here, the next is the system's. */
    struct sigaction *old = &ll_traps[number == SIGFPE].old;
    sigaction(number, old, NULL);
    *old = (struct sigaction){.sa_handler = SIG_DFL};
    if (info->si_code <= 0)
        raise(number);
}

static void ll_arm_traps(void)
{
    const struct sigaction action = {.sa_sigaction = ll_on_trap, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t at = 0; at < LL_COUNT(ll_traps); at++) {
        struct sigaction old;
        if (sigaction(ll_traps[at].number, &action, &old) == 0 && old.sa_sigaction != ll_on_trap)
            ll_traps[at].old = old;
    }
}

static void ll_remove_fence(void *data)
{
    const ll_fence *it = data;
    if (it->memory)
        munmap(it->memory, it->usable + LL_FENCE_SIZE);
}

LL_COLD char *ll_fenced_memory(ll_call *call, const char *name, size_t count, size_t size)
{
    ll_fence *it = ll_temporary_memory(call, sizeof *it, ll_remove_fence);
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), usable = (count * size / page + 1) * page;
    char *memory = mmap(NULL, usable + LL_FENCE_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory != MAP_FAILED)
        *it = (ll_fence){call->fences, name, memory, usable, count};
    if (memory == MAP_FAILED || mprotect(memory, usable, PROT_READ | PROT_WRITE) != 0)
        ll_fail(call, LL_NO_MEMORY, "cannot map memory for %s", name);
    call->fences = it;
    return memory + usable - count * size;
}
