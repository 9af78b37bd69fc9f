#ifndef LINKLENS_THUNKS_1
#define LINKLENS_THUNKS_1

/* A Fortran procedure has no room for data of its own, so each callback gets a few instructions at an address of its
   own. They note which callback was called, and jump on with the arguments untouched. */

#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

typedef struct linklens_thunk {
    void (*target)(void);
    void *context, *code;
    struct linklens_thunk *next;
} linklens_thunk;

#define LINKLENS_SHARED __attribute__((weak, visibility("hidden")))
/* The thunk that this thread went through last. */
LINKLENS_SHARED __attribute__((tls_model("initial-exec"))) __thread linklens_thunk *linklens_entered;
LINKLENS_SHARED linklens_thunk *linklens_spare_thunks;
LINKLENS_SHARED pthread_mutex_t linklens_thunks_lock = PTHREAD_MUTEX_INITIALIZER;

static inline void linklens_write_thunk(unsigned char *code, const linklens_thunk *thunk)
{
    const intptr_t distance = (intptr_t)thunk - (intptr_t)code;
    intptr_t thread = 0;
#ifdef __x86_64__
    /* endbr64; lea thunk(%rip), %r11; mov %r11, %fs:entered; jmp *(%r11) */
    static const char instructions[] = "\xf3\x0f\x1e\xfa\x4c\x8d\x1d....\x64\x4c\x89\x1c\x25....\x41\xff\x23";
    __asm__("mov %%fs:0, %0" : "=r"(thread));
    const int32_t to_thunk = (int32_t)(distance - 11), entered = (int32_t)((intptr_t)&linklens_entered - thread);
    memcpy(code, instructions, sizeof instructions);
    memcpy(code + 7, &to_thunk, 4);
    memcpy(code + 16, &entered, 4);
#elif defined(__aarch64__)
    /* adr x16, thunk; mrs x17, tpidr_el0; ldr x15, entered; str x16, [x17, x15]; ldr x17, [x16]; br x17 */
    const uint32_t instructions[] = {
        0x10000010 | (uint32_t)(distance >> 2) << 5, 0xd53bd051, 0x5800008f, 0xf82f6a30, 0xf9400211, 0xd61f0220};
    __asm__("mrs %0, tpidr_el0" : "=r"(thread));
    const intptr_t entered = (intptr_t)&linklens_entered - thread;
    memcpy(code, instructions, sizeof instructions);
    memcpy(code + sizeof instructions, &entered, 8);
#endif
    (void)distance, (void)thread;
}

static inline void linklens_add_thunks(void)
{
    /* The code fills whole pages of any size, and is never writable and executable at once. */
    const size_t count = 2048, size = 32, all = count * (size + sizeof(linklens_thunk));
    void *memory = mmap(NULL, all, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return;
    unsigned char *code = (unsigned char *)memory;
    linklens_thunk *thunks = (linklens_thunk *)(void *)(code + count * size);
    for (size_t at = 0; at < count; at++) {
        linklens_write_thunk(code + at * size, &thunks[at]);
        thunks[at].code = code + at * size;
        thunks[at].next = at + 1 < count ? &thunks[at + 1] : NULL;
    }
    __builtin___clear_cache((char *)code, (char *)code + count * size);
    if (mprotect(code, count * size, PROT_READ | PROT_EXEC) == 0)
        linklens_spare_thunks = thunks;
    else
        munmap(memory, all);
}

/* NULL on another processor, or if the system gives no memory for code. */
static inline linklens_thunk *linklens_new_thunk(void (*target)(void), void *context)
{
    pthread_mutex_lock(&linklens_thunks_lock);
#if defined(__x86_64__) || defined(__aarch64__)
    if (!linklens_spare_thunks)
        linklens_add_thunks();
#endif
    linklens_thunk *thunk = linklens_spare_thunks;
    if (thunk)
        linklens_spare_thunks = thunk->next, thunk->target = target, thunk->context = context;
    pthread_mutex_unlock(&linklens_thunks_lock);
    return thunk;
}

/* One that Fortran may have stored is never given out again, so a late call cannot reach another function. */
static inline void linklens_drop_thunk(linklens_thunk *thunk, int may_be_stored)
{
    pthread_mutex_lock(&linklens_thunks_lock);
    thunk->context = NULL;
    if (!may_be_stored)
        thunk->next = linklens_spare_thunks, linklens_spare_thunks = thunk;
    pthread_mutex_unlock(&linklens_thunks_lock);
}

#endif
