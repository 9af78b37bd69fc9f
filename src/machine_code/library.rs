//! What is known by name about the functions of the C library and of the compilers' runtimes.

use std::sync::LazyLock;

use foldhash::HashSet;

/// Functions that return nothing, an integer or a pointer. After a call of one, only the
/// first integer result register holds anything.
const SIMPLE: &str = "\
__assert_fail __ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc __cxa_atexit __cxa_guard_acquire \
__cxa_guard_release __errno_location __fprintf_chk __isoc23_fscanf __isoc23_scanf __isoc23_sscanf __isoc23_strtol \
__isoc99_fscanf __isoc99_scanf __isoc99_sscanf __memcpy_chk __memset_chk __printf_chk __snprintf_chk __sprintf_chk \
__strcpy_chk access aligned_alloc atexit atoi atol atoll bcmp calloc clock clock_gettime close fclose feof ferror \
fflush fgetc fgets fopen fopen64 fprintf fputc fputs fread free fscanf fseek ftell fwrite getc getchar getenv getline \
getopt getopt_long getpid gettimeofday malloc memchr memcmp memcpy memmove memset open open64 perror posix_memalign \
printf pthread_create pthread_join pthread_mutex_lock pthread_mutex_unlock putc putchar puts qsort rand random read \
realloc rewind scanf setbuf setlocale setvbuf signal sleep snprintf sprintf srand sscanf stpcpy strcasecmp strcat \
strchr strcmp strcpy strdup strerror strlen strncat strncmp strncpy strndup strrchr strstr strtok strtol strtoll \
strtoul strtoull time usleep vfprintf vprintf vsnprintf write";

/// The same for families: Fortran's input and output, C++'s streams, `new` and `delete`.
const SIMPLE_FAMILIES: &[&str] = &[
    "_gfortran_st_",
    "_gfortran_transfer_",
    "_gfortran_set_",
    "_gfortran_internal_",
    "_FortranAio",
    "_FortranAProgram",
    "_ZNSo",
    "_ZNSirs",
    "_ZStlsI",
    "_ZSt4endl",
    "_ZSt16__ostream_insert",
    "_ZNSt8ios_base4Init",
    "_Znw",
    "_Zna",
    "_Zdl",
    "_Zda",
];

/// Hooks that compilers call in the midst of a function, and which keep its registers.
const HOOKS: &[&str] = &[
    "mcount",
    "_mcount",
    "__fentry__",
    "__morestack",
    "__chkstk",
    "___chkstk",
    "__rust_probestack",
    "__asan_check_",
    "__hwasan_check_",
    "__xray_",
    "__tls_get_addr",
];

/// Only the handler of an exception calls these, with what the unwinder left in the result registers.
const HANDLERS: &[&str] =
    &["_Unwind_Resume", "__cxa_begin_catch", "__cxa_get_exception_ptr", "__cxa_call_", "__clang_call_terminate"];

fn is_in_family(name: &[u8], families: &[&str]) -> bool {
    families.iter().any(|start| name.starts_with(start.as_bytes()))
}

pub fn has_simple_result(name: &[u8]) -> bool {
    static NAMES: LazyLock<HashSet<&[u8]>> = LazyLock::new(|| SIMPLE.split(' ').map(str::as_bytes).collect());
    NAMES.contains(name) || is_in_family(name, SIMPLE_FAMILIES)
}

pub fn is_hook(name: &[u8]) -> bool {
    is_in_family(name, HOOKS)
}

pub fn is_handler(name: &[u8]) -> bool {
    is_in_family(name, HANDLERS)
}

pub fn is_thunk(name: &[u8]) -> bool {
    is_in_family(name, &["__x86_indirect_thunk", "__x86_return_thunk", "__llvm_retpoline", "__llvm_lvi_thunk"])
}

/// How many integer registers the start of a program is given.
pub fn arguments_of_start(name: &[u8]) -> Option<usize> {
    match name {
        b"main" => Some(3),
        b"MAIN__" | b"_QQmain" => Some(0),
        _ => None,
    }
}
