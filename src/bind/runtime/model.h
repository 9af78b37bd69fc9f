/* ---- The tables that describe a library, and the state of one call ---- */

#include <float.h>
#include <malloc.h>
#include <math.h>
#include <search.h>
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>

#define LL_MOST_RANK 15

/* The families: i integer, n unsigned, r real, c complex, l logical, p address, s character, u type(*). */
typedef struct {
    char family;
    unsigned char size;
} ll_type;

/* One argument or result of a C function. */
typedef union {
    void *p;
    size_t n;
    bool l1;
    char s1;
    int8_t i1;
    int16_t i2;
    int32_t i4;
    int64_t i8;
    float r4;
    double r8;
    long double r16;
    float _Complex c8;
    double _Complex c16;
    long double _Complex c32;
} ll_word;

enum ll_form {
    LL_VALUE,
    LL_REFERENCE,
    LL_ARRAY,
    LL_DESCRIBED,
    LL_TEXT,
    LL_NEW_TEXT,
    LL_OBJECT,
    LL_OBJECTS,
    LL_CALLBACK,
    LL_ANY
};
enum ll_intent { LL_IN, LL_OUT, LL_INOUT, LL_UNSTATED };
enum ll_holding { LL_PLAIN, LL_ALLOCATABLE, LL_POINTER };
enum ll_standing { LL_REQUIRED, LL_OMISSIBLE, LL_KEYWORD, LL_HIDDEN };
enum ll_flag {
    LL_OPTIONAL = 1,
    /* It may hold nothing. */
    LL_NULLABLE = 2,
    LL_RETURNED = 4,
    /* It is an output that is made unless the caller gives it. */
    LL_MADE = 8,
    /* An array may be no greater than declared. */
    LL_EXACT = 16,
    /* A change to it would be lost, or is forbidden. */
    LL_FROZEN = 32,
    /* The string may grow, so it is given room beyond its text. */
    LL_ROOMY = 64,
    /* A pointer that comes back may point into it. */
    LL_HOLDER = 128,
    /* The procedure may store a pointer in it. */
    LL_STORE = 256,
    /* It is the object of an overriding method. */
    LL_SELF = 512,
    /* The C function returns the address of the array. */
    LL_IN_PLACE = 1024,
    /* The string may grow, but Fortran could notice more room. */
    LL_MAY_BE_CUT = 2048,
    /* Fortran makes a copy of the object. */
    LL_COPIED = 4096,
    /* It may point to what the host gave earlier. */
    LL_POINTS = 8192,
    /* Its objects move into an allocatable of Fortran's. */
    LL_MOVED = 16384,
};

/* Bounds and lengths are prefix expressions in `ll_code`. */
enum ll_operation {
    LL_ASSUMED,
    LL_UNKNOWN,
    LL_NUMBER,
    LL_VALUE_OF,
    LL_SIZE_OF,
    LL_EXTENT_OF,
    LL_LENGTH_OF,
    LL_TRIMMED_OF,
    LL_ELEMENT_OF,
    LL_PROBE,
    LL_ABS,
    LL_ADD,
    LL_SUBTRACT,
    LL_MULTIPLY,
    LL_DIVIDE,
    LL_POWER,
    LL_MOD,
    LL_MAX,
    LL_MIN,
};

#define LL_KEEP_ALL (-1)

typedef struct {
    const char *name;
    unsigned char form, intent, holding, standing;
    ll_type type;
    /* -1 if it is assumed. */
    signed char rank;
    unsigned short flags;
    /* The words that hold it and its length, or -1. */
    short word, length_word;
    /* Its class or its interface, or -1. */
    int link;
    /* Where its extents and its length begin in `ll_code`. */
    int extents, length;
    /* How many of the values that it was given Fortran may still point to. */
    int keep;
    /* For a size that may be left out: the array that fixes it, or else -1, and the dimension. */
    short fixer, dimension;
} ll_parameter;

typedef struct {
    /* The result comes last. */
    const ll_parameter *parameters;
    /* Each comes after those that its bounds need. */
    const unsigned char *order;
    short count, words;
    bool has_result, has_sizes;
} ll_signature;

typedef void ll_invoker(void *function, ll_word *words, ll_word *result);

enum ll_routine_flag { LL_ELEMENTAL = 1, LL_COMMON = 2, LL_CALLS_BACK = 4, LL_KEEPS = 8, LL_QUICK = 16, LL_MOVES = 32 };

typedef struct {
    const char *name, *symbol;
    ll_invoker *invoke;
    ll_signature signature;
    int flags;
    /* Why it cannot be called. */
    const char *fault;
    /* The name of its binding. */
    const char *binding;
    void *function;
    long last_tick;
} ll_routine;

typedef struct {
    const char *usage;
    void (*enter)(void);
    /* The shim's function that gives a trampoline, if Fortran cannot call `enter` as it is. */
    const char *trampoline;
    ll_signature signature;
    /* It is a function of numbers that only come in. */
    bool is_quick;
    void (*target)(void);
} ll_interface;

typedef struct {
    const char *name, *create, *copy, *destroy, *cast, *extend;
    int base, first_override, override_count;
    bool is_struct;
    void *destroyer, *caster;
} ll_class;

typedef struct {
    const char *binding, *inherited;
    int interface;
    void *function;
} ll_override;

typedef struct {
    int routine;
    /* It takes the operands of an operator in reverse. */
    bool is_reversed;
} ll_specific;

typedef struct {
    const char *name, *help;
    const ll_specific *specifics;
    int count;
    bool is_generic, is_operator;
} ll_callable;

/* A value of the host language. */
typedef void *ll_value;

/* The values by position, and then those by name. */
typedef struct {
    ll_value *values;
    const char **names;
    int positional, count;
} ll_values;

typedef struct {
    char *data;
    ll_type type;
    int rank;
    bool is_writable;
    /* It is the caller's own memory, and not a conversion. */
    bool is_own;
    /* Its numbers have no kind, as in a list, so they may be rounded. */
    bool is_loose;
    /* It shows memory that Fortran allocated. */
    bool is_fortrans;
    bool has_lower;
    /* Strides are in bytes. */
    ptrdiff_t extent[LL_MOST_RANK], stride[LL_MOST_RANK], lower[LL_MOST_RANK];
} ll_array;

typedef struct {
    void *base;
    size_t size;
    int version;
    signed char rank;
#if LL_GFORTRAN
    signed char attribute;
    short type;
#else
    signed char type;
    unsigned char attribute, extra;
#endif
    /* Flang may store a little past the last dimension. */
    struct {
        ptrdiff_t lower, extent, stride;
    } dimension[LL_MOST_RANK + 2];
} ll_descriptor;

/* Watches an address in Fortran's memory. */
typedef struct ll_pin {
    char *address;
    /* For a view: what is done when Fortran frees the memory, which then lasts as long as the view. */
    void (*retire)(struct ll_pin *);
    /* For a view of the stack, which cannot last: lets go of it, and says whether the host has another way there. */
    bool (*recall)(struct ll_pin *);
    struct ll_spared *spared;
    /* The memory is the host's, and Fortran must not free it. */
    bool is_foreign;
    bool is_set, is_gone;
} ll_pin;

typedef struct ll_lease {
    ll_interface *interface;
    ll_value callable;
    /* For an override: the object. */
    ll_value self;
    /* The host's object that holds this, if Fortran may store it. */
    ll_value value;
    linklens_thunk *thunk;
    /* The roles of the arguments that the callable does not take. */
    int left_out;
    struct ll_lease *previous, *next;
} ll_lease;

typedef struct {
    void *handle;
    int class;
    /* The handle is ours to destroy, and so is the object. */
    bool owns_handle, is_borrowed;
    ll_pin pin;
    /* What it is a part of. */
    ll_value holder;
    /* For an object whose methods the host overrides. */
    struct ll_extension *extension;
    /* It keeps callbacks or targets alive. */
    bool keeps;
} ll_object;

typedef struct {
    /* What the caller gave, or NULL, and what goes back. */
    ll_value given, output;
    /* What C is given. NULL if it is absent. */
    void *address;
    size_t length;
    bool is_ready, is_viewed, is_inferred, is_copy, is_watched, is_roomy;
    ll_word cell, before;
    /* The caller's array, and the one that Fortran sees. */
    ll_array own, seen;
    union {
        ll_descriptor descriptor;
        struct {
            int tag;
            void *data;
            size_t length, extent[LL_MOST_RANK];
        } any;
    };
} ll_argument;

enum ll_fault {
    LL_NO_FAULT,
    LL_HOST_ERROR,
    LL_TYPE_ERROR,
    LL_VALUE_ERROR,
    LL_OVERFLOW,
    LL_UNDEFINED,
    LL_NO_MEMORY,
    LL_STOP,
    LL_RUNTIME_ERROR
};

/* Something to be undone at the end of a call. */
typedef struct ll_temporary {
    struct ll_temporary *next;
    void (*undo)(void *);
    _Alignas(16) char data[];
} ll_temporary;

typedef struct ll_call {
    const ll_signature *signature;
    ll_argument *arguments;
    ll_temporary *temporaries;
    ll_value *held;
    int held_count, held_room;
    /* What is wrong, and for LL_HOST_ERROR the host's own exception. */
    int fault, status;
    char *message, *warning;
    ll_value error;
    struct ll_fence *fences;
    /* These count only while Fortran runs. */
    struct ll_call *outer, *outermost;
    ll_routine *routine;
    void *thread;
    int open_count, parallel_level;
    size_t unit_count;
    volatile bool is_in_fortran, is_signalled;
    /* It is a callback that was given objects. */
    bool has_lent;
    bool is_running, is_owners, is_unlocked, has_printed, must_flush;
    ll_value first_held[16];
    sigjmp_buf jump;
} ll_call;

static const int64_t *const ll_code;
static ll_routine *const ll_routines;
static ll_interface *const ll_interfaces;
static ll_class *const ll_classes;
static ll_override *const ll_overrides;
static const ll_callable *const ll_callables;
