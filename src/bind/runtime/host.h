/* ---- What a host language supplies ----

   It only reads and makes its own values; the rules for arguments are in the other parts. A value that is made lasts
   to the end of the call. With LL_HOST_COPIES, the host's values never change and its numbers have no kinds. */

static bool ll_host_is_none(ll_value value);
static ll_value ll_host_none(void);
/* 0 or 1 for a logical, and else -1. */
static int ll_host_truth(ll_value value);
static bool ll_host_real(ll_value value, double *real);
static bool ll_host_integer(ll_value value, int64_t *integer);
static bool ll_host_text(ll_call *call, ll_value value, const char **text, size_t *length);
/* Characters that Fortran may write in place, made at least this long. */
static char *ll_host_buffer(ll_call *call, ll_value value, size_t *length);
/* Numbers or logicals of any rank. A scalar has rank 0, if the host has scalars. */
static bool ll_host_array(ll_call *call, const ll_parameter *wanted, ll_value value, ll_array *array);
/* The same for an array that Fortran may use in place, with no conversion. */
static bool ll_host_own_array(ll_value value, ll_array *array);
/* A flat list of the strings in an array, and its shape. */
static ll_value ll_host_strings(ll_call *call, ll_value value, ll_array *shape);
/* `cell` is where the caller would see a change, or NULL. */
static bool ll_host_address(ll_call *call, ll_value value, void **address, void ***cell);
static bool ll_host_c_function(ll_call *call, ll_value value, void **address);
static ll_object *ll_host_object(ll_value value);
/* -1 if it is not a list. */
static ptrdiff_t ll_host_length(ll_value value);
static ll_value ll_host_item(ll_value list, ptrdiff_t at);
static bool ll_host_is_tuple(ll_value value);
static bool ll_host_has_names(ll_value value);
static ptrdiff_t ll_host_name_count(ll_value value);
static ll_value ll_host_named(ll_value value, const char *name);
/* Whether it names a type, and so chooses an output. The family o stands for an object; size 0 and rank -1 for any. */
static bool ll_host_choice(ll_call *call, ll_value value, ll_type *type, int *rank, int *class);
static void ll_host_describe(ll_call *call, ll_value value, char *words, size_t room);

/* The type in which the host holds one of Fortran's, and its word for that. */
static ll_type ll_host_type(ll_type type);
static const char *ll_host_type_name(ll_type type);
static ll_value ll_host_new_real(ll_call *call, double real);
static ll_value ll_host_new_scalar(ll_call *call, ll_type type, const ll_word *word);
static ll_value ll_host_new_text(ll_call *call, const char *text, size_t length);
static ll_value ll_host_new_buffer(ll_call *call, size_t length);
/* Makes zeros of the array's type and extents, and fills in the rest of it. */
static ll_value ll_host_new_array(ll_call *call, ll_array *array, bool is_row_major);
/* Shows Fortran's memory, and frees it in the end if it is owned. NULL if the host can only copy. */
static ll_value ll_host_view(ll_call *call, const ll_array *array, bool is_owned, ll_value holders);
static void ll_host_freeze(ll_value array);
static ll_value ll_host_new_strings(ll_call *call, ll_value flat, const ll_array *shape, size_t length);
static void ll_host_store_strings(ll_call *call, ll_value to, ll_value from);
/* An array of unknown size, which can be used until it is expired. */
static ll_value ll_host_new_pointer(ll_call *call, const ll_parameter *parameter, void *address);
static void ll_host_expire_pointer(ll_value pointer);
static ll_value ll_host_new_list(ll_call *call, ptrdiff_t length);
/* For the parts of an array, where a change to the list would be lost. */
static ll_value ll_host_fixed_list(ll_call *call, ll_value list);
static void ll_host_set_item(ll_value list, ptrdiff_t at, ll_value item);
static ll_value ll_host_outputs(ll_call *call, int routine, const char **names, ll_value *values, int count);
static ll_value ll_host_new_object(ll_call *call, int class, ll_value like);
static void ll_host_set_class(ll_call *call, ll_value object, int class);
static ll_lease *ll_host_new_lease(ll_call *call, ll_value callable, ll_value self);

enum ll_shelf { LL_HOLDERS, LL_TARGETS, LL_LEASES, LL_SHELVES };
/* Keeps a value alive with an object, or with the library for NULL, in place of any with the same key. */
static void ll_host_keep(ll_call *call, ll_value object, int shelf, uintptr_t key, ll_value value);
/* A list of what an object, or the library, keeps on a shelf. */
static ll_value ll_host_kept(ll_call *call, ll_value object, int shelf);
static void ll_host_retain(ll_value value);
static void ll_host_forget(ll_value value);
/* Makes a value that something else holds last to the end of the call. */
static ll_value ll_host_borrow(ll_call *call, ll_value value);
static void ll_host_release(ll_call *call, int left);

static bool ll_host_is_callable(ll_value value);
static bool ll_host_is_same_callable(ll_value one, ll_value other);
static void ll_host_arity(ll_call *call, ll_value callable, int *least, int *most);
/* What the callable's own text shows of each of its first parameters. The later kinds are the surer. */
enum ll_assignment {
    /* It assigns to it at last, which may follow a change in place. */
    LL_ASSIGNED = 1,
    /* It assigns to it before any use, and returns nothing. */
    LL_REPLACED = 2,
    /* It assigns a new value that nothing reads. */
    LL_DISCARDED = 4
};
static size_t ll_host_assignments(ll_call *call, ll_value callable, const char **kinds);
static ll_value ll_host_call(ll_call *call, ll_value callable, ll_value *values, int count);
/* Applies an elemental routine to each element of values that are not all numbers. */
static ll_value ll_host_each(ll_call *call, const ll_routine *routine);
/* Runs code that may call the host, whose own jumps must not pass through Fortran. */
static void ll_host_shield(ll_call *call, void (*action)(void *), void *data);

/* These let the host's other threads run, and take their turn again. */
static void *ll_host_unlock(void);
static void ll_host_lock(void *thread);
static void ll_host_wait(ll_call *call);
/* For a thread that Fortran started. False if the host cannot run there. */
static bool ll_host_attach(int *state);
static void ll_host_detach(int state);
static void ll_host_report(ll_call *call);
static void ll_host_flush(ll_call *call);
/* The first is safe in a signal handler, and the second then does what the signal asks. */
static void ll_host_trip(int signal);
static void ll_host_obey_signals(ll_call *call);
