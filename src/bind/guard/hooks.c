/* ---- Hooks: redirects what the loaded Fortran code calls, by way of its global offset tables ----

   Nothing has to be relinked, so it works on a library that was installed long ago. */

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#define LL_COUNT(array) (sizeof(array) / sizeof *(array))
#define LL_COLD static __attribute__((cold, noinline, unused))

typedef struct {
    const char *name;
    void *replacement, **next;
} ll_hook;

/* A loaded file that holds Fortran, or its runtime. */
typedef struct {
    struct link_map *map;
    const char *strings;
    const ElfW(Sym) * symbols;
    const ElfW(Rela) * relocations[2];
    size_t counts[2];
    uintptr_t start, end, fixed_start, fixed_end;
    /* A signal may leave its code at any instruction, since it holds no lock. */
    bool is_plain;
} ll_file;

static void *ll_library;
static ll_file ll_files[128];
static size_t ll_file_count;

static void *ll_symbol(const char *name) { return dlsym(ll_library, name); }

/* As the loader would bind it. */
static void *ll_bound_symbol(const char *name)
{
    void *global = dlsym(RTLD_DEFAULT, name);
    return global ? global : ll_symbol(name);
}

LL_COLD int ll_read_segments(struct dl_phdr_info *info, size_t size, void *data)
{
    ll_file *file = data;
    (void)size;
    if (info->dlpi_addr != file->map->l_addr)
        return 0;
    for (const ElfW(Phdr) *it = info->dlpi_phdr; it < info->dlpi_phdr + info->dlpi_phnum; it++) {
        const uintptr_t start = info->dlpi_addr + it->p_vaddr, page = (uintptr_t)sysconf(_SC_PAGESIZE);
        if (it->p_type == PT_LOAD)
            file->start = file->start ? file->start : start, file->end = start + it->p_memsz;
        else if (it->p_type == PT_GNU_RELRO)
            file->fixed_start = start & -page, file->fixed_end = (start + it->p_memsz) & -page;
    }
    return 1;
}

/* glibc makes the addresses of the dynamic section absolute, and other loaders do not. */
LL_COLD uintptr_t ll_dynamic(const struct link_map *map, int tag, bool is_address)
{
    for (const ElfW(Dyn) *it = map->l_ld; it->d_tag != DT_NULL; it++)
        if (it->d_tag == tag)
            return it->d_un.d_ptr + (is_address && it->d_un.d_ptr < map->l_addr ? map->l_addr : 0);
    return 0;
}

#define LL_EACH_RELOCATION(file, it) \
    for (int table = 0; table < 2; table++) \
        for (const ElfW(Rela) *it = (file)->relocations[table]; \
             it < (file)->relocations[table] + (file)->counts[table]; it++) \
            if (ELF64_R_SYM(it->r_info) && !it->r_addend)

static const ElfW(Sym) * ll_target(const ll_file *file, const ElfW(Rela) * it)
{
    return &file->symbols[ELF64_R_SYM(it->r_info)];
}

LL_COLD bool ll_refers_to(const ll_file *file, const char *prefix)
{
    LL_EACH_RELOCATION(file, it)
        if (strncmp(file->strings + ll_target(file, it)->st_name, prefix, strlen(prefix)) == 0)
            return true;
    return false;
}

/* Lists the library, and the Fortran among all that it needs. `host` is an address in the interpreter, which is left
 * alone. */
LL_COLD void ll_list_files(const void *host)
{
    struct link_map *maps[LL_COUNT(ll_files)];
    size_t count = dlinfo(ll_library, RTLD_DI_LINKMAP, &maps[0]) == 0;
    for (size_t at = 0; at < count; at++) {
        struct link_map *map = maps[at], *needed;
        ll_file file = {
            .map = map,
            .strings = (const char *)ll_dynamic(map, DT_STRTAB, true),
            .symbols = (const ElfW(Sym) *)ll_dynamic(map, DT_SYMTAB, true),
            .relocations = {(const ElfW(Rela) *)ll_dynamic(map, DT_JMPREL, true),
                            (const ElfW(Rela) *)ll_dynamic(map, DT_RELA, true)},
            .counts = {ll_dynamic(map, DT_PLTRELSZ, false) / sizeof(ElfW(Rela)),
                       ll_dynamic(map, DT_RELASZ, false) / sizeof(ElfW(Rela))},
        };
        dl_iterate_phdr(ll_read_segments, &file);
        if ((uintptr_t)host >= file.start && (uintptr_t)host < file.end)
            continue;
        const bool is_runtime = strstr(map->l_name, "/libgfortran") || strstr(map->l_name, "/libflang_rt");
        file.is_plain = !is_runtime && (at == 0 || !ll_refers_to(&file, "pthread_create"));
        if (at == 0 || is_runtime || ll_refers_to(&file, "_gfortran_") || ll_refers_to(&file, "_FortranA"))
            ll_files[ll_file_count++] = file;
        for (const ElfW(Dyn) *it = map->l_ld; it->d_tag != DT_NULL && count < LL_COUNT(maps); it++) {
            void *handle =
                it->d_tag == DT_NEEDED ? dlopen(file.strings + it->d_un.d_val, RTLD_LAZY | RTLD_NOLOAD) : NULL;
            if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &needed) != 0)
                continue;
            size_t known = 0;
            while (known < count && maps[known] != needed)
                known++;
            if (known == count)
                maps[count++] = needed;
        }
    }
}

LL_COLD void ll_redirect(const ll_file *file, const ElfW(Rela) * it, void *replacement)
{
    const uintptr_t slot = file->map->l_addr + it->r_offset;
    const size_t size = slot >= file->fixed_start && slot < file->fixed_end ? file->fixed_end - file->fixed_start : 0;
    if (size && mprotect((void *)file->fixed_start, size, PROT_READ | PROT_WRITE) != 0)
        return;
    *(void **)slot = replacement;
    if (size)
        mprotect((void *)file->fixed_start, size, PROT_READ);
}

LL_COLD void ll_install(const ll_hook *hooks, size_t count)
{
    for (const ll_hook *hook = hooks; hook < hooks + count; hook++)
        *hook->next = ll_bound_symbol(hook->name);
    for (const ll_file *file = ll_files; file < ll_files + ll_file_count; file++)
        LL_EACH_RELOCATION(file, it) {
            const char *name = file->strings + ll_target(file, it)->st_name;
            for (const ll_hook *hook = hooks; hook < hooks + count; hook++) {
                if (name[0] != hook->name[0] || strcmp(name, hook->name) != 0 || !*hook->next || !hook->replacement)
                    continue;
                /* Other bindings may have hooked a file that they share with these. Their hook then comes next. */
                void *old = *(void **)(file->map->l_addr + it->r_offset);
                const bool is_lazy = (uintptr_t)old >= file->start && (uintptr_t)old < file->end;
                if (!is_lazy && old != hook->replacement && old != ll_bound_symbol(name))
                    *hook->next = old;
                ll_redirect(file, it, hook->replacement);
            }
        }
}

/* Defines `ll_hook_NAME`, and `ll_next_NAME` for what it stands before. */
#define LL_HOOK(type, name, ...) \
    static type (*ll_next_##name)(__VA_ARGS__); \
    static type ll_hook_##name(__VA_ARGS__)
#define LL_ENTRY(prefix, name) {prefix #name, (void *)ll_hook_##name, (void **)&ll_next_##name},
