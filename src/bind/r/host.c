/* ---- R as the host ---- */

typedef struct {
    ll_object object;
    ll_lease lease;
} ll_r_record;

/* The package's namespace, and what the library itself keeps alive. */
static SEXP ll_helpers, ll_library_shelves, ll_class_names, ll_object_tag;
static pthread_t ll_r_thread;

static inline ll_value ll_hold(ll_call *call, SEXP value) { return call->held_count++, Rf_protect(value); }
static ll_value ll_host_borrow(ll_call *call, ll_value value) { return ll_hold(call, value); }
static void ll_host_retain(ll_value value) { R_PreserveObject(value); }
static void ll_host_forget(ll_value value) { R_ReleaseObject(value); }

static inline void ll_host_release(ll_call *call, int left)
{
    if (call->held_count > left)
        Rf_unprotect(call->held_count - left), call->held_count = left;
}

static inline bool ll_host_is_none(ll_value value) { return value == R_NilValue; }
static inline ll_value ll_host_none(void) { return R_NilValue; }

/* A factor, or a 64-bit integer of package bit64, does not mean what it holds. */
static inline bool ll_is_plain(SEXP value)
{
    return !OBJECT(value) || !(Rf_inherits(value, "factor") || Rf_inherits(value, "integer64"));
}
static inline bool ll_is_one(SEXP value, int type)
{
    return TYPEOF(value) == type && XLENGTH(value) == 1 && ll_is_plain(value);
}

static inline int ll_host_truth(ll_value value)
{
    return ll_is_one(value, LGLSXP) && *LOGICAL(value) != NA_LOGICAL ? *LOGICAL(value) != 0 : -1;
}
static inline bool ll_host_real(ll_value value, double *real)
{
    return ll_is_one(value, REALSXP) && (*real = *REAL(value), true);
}

static inline bool ll_host_integer(ll_value value, int64_t *integer)
{
    double real;
    if (ll_host_real(value, &real))
        return fabs(real) < 0x1p53 && (double)(*integer = (int64_t)real) == real;
    return ll_is_one(value, INTSXP) && (*integer = *INTEGER(value)) != NA_INTEGER;
}

LL_FAILS void ll_refuse_missing(ll_call *call, const char *name)
{
    ll_fail(call, LL_VALUE_ERROR, "%s holds NA, for which Fortran has no value", name);
}

static bool ll_host_text(ll_call *call, ll_value value, const char **text, size_t *length)
{
    SEXP one = ll_is_one(value, STRSXP) ? STRING_ELT(value, 0) : value;
    if (TYPEOF(one) == RAWSXP)
        return *text = (const char *)RAW(one), *length = (size_t)XLENGTH(one), true;
    if (TYPEOF(one) != CHARSXP)
        return false;
    if (one == NA_STRING)
        ll_refuse_missing(call, "a string");
    *text = Rf_getCharCE(one) == CE_LATIN1 ? Rf_translateCharUTF8(one) : CHAR(one), *length = strlen(*text);
    return true;
}

/* Only a buffer that was made here may be written. */
static char *ll_host_buffer(ll_call *call, ll_value value, size_t *length)
{
    (void)call;
    if (TYPEOF(value) != RAWSXP || Rf_getAttrib(value, ll_object_tag) == R_NilValue)
        return NULL;
    return *length = (size_t)XLENGTH(value), (char *)RAW(value);
}

static ll_value ll_host_new_buffer(ll_call *call, size_t length)
{
    SEXP buffer = ll_hold(call, Rf_allocVector(RAWSXP, (R_xlen_t)length));
    Rf_setAttrib(buffer, ll_object_tag, ll_object_tag);
    return memset(RAW(buffer), ' ', length), buffer;
}

static inline bool ll_read_shape(SEXP value, ll_array *array)
{
    SEXP extents = Rf_getAttrib(value, R_DimSymbol), lower = Rf_getAttrib(value, ll_object_tag);
    array->rank = extents == R_NilValue ? 1 : LENGTH(extents), array->extent[0] = XLENGTH(value);
    array->has_lower = TYPEOF(lower) == REALSXP && LENGTH(lower) == array->rank;
    for (int at = 0; at < array->rank && at < LL_MOST_RANK; at++) {
        array->extent[at] = extents == R_NilValue ? array->extent[0] : INTEGER(extents)[at];
        array->lower[at] = array->has_lower ? (ptrdiff_t)REAL(lower)[at] : 1;
    }
    return array->rank <= LL_MOST_RANK;
}

static bool ll_host_array(ll_call *call, const ll_parameter *wanted, ll_value value, ll_array *array)
{
    switch (ll_is_plain(value) ? TYPEOF(value) : NILSXP) {
    case REALSXP: array->type = (ll_type){'r', 8}, array->data = (char *)REAL(value); break;
    case INTSXP: array->type = (ll_type){'i', 4}, array->data = (char *)INTEGER(value); break;
    case LGLSXP: array->type = (ll_type){'l', 4}, array->data = (char *)LOGICAL(value); break;
    case CPLXSXP: array->type = (ll_type){'c', 16}, array->data = (char *)COMPLEX(value); break;
    case RAWSXP: array->type = (ll_type){'n', 1}, array->data = (char *)RAW(value); break;
    default: return false;
    }
    if (!ll_read_shape(value, array))
        return false;
    ll_pack(array, array->type.size);
    array->is_writable = array->is_own = array->is_fortrans = false, array->is_loose = true;
    /* The NA of a double is a NaN, which only a real of the same size carries through. */
    const bool is_real = array->type.family == 'r';
    const R_xlen_t count = wanted && array->type.family != 'c' && array->type.size > 1
                                   && !(is_real && ll_is_type(wanted->type, array->type))
                               ? XLENGTH(value)
                               : 0;
    for (R_xlen_t at = 0; at < count; at++)
        if (is_real ? isnan(((double *)array->data)[at]) && R_IsNA(((double *)array->data)[at])
                    : ((int *)array->data)[at] == NA_INTEGER)
            ll_refuse_missing(call, wanted->name);
    return true;
}

static inline bool ll_host_own_array(ll_value value, ll_array *array) { return (void)value, (void)array, false; }

static ll_value ll_host_strings(ll_call *call, ll_value value, ll_array *shape)
{
    (void)call, *shape = (ll_array){.type = {'s', 1}};
    return TYPEOF(value) == STRSXP && ll_read_shape(value, shape) ? value : NULL;
}

static ll_object *ll_host_object(ll_value value)
{
    static ll_object restored;
    if (TYPEOF(value) != EXTPTRSXP || R_ExternalPtrTag(value) != ll_object_tag)
        return NULL;
    /* One that was saved and loaded has lost its address. */
    return R_ExternalPtrAddr(value) ? R_ExternalPtrAddr(value) : &restored;
}

static bool ll_host_c_function(ll_call *call, ll_value value, void **address)
{
    return (void)call,
           TYPEOF(value) == EXTPTRSXP && !ll_host_object(value) && (*address = R_ExternalPtrAddr(value), true);
}

static bool ll_host_address(ll_call *call, ll_value value, void **address, void ***cell)
{
    return *address = NULL, *cell = NULL, value == R_NilValue || ll_host_c_function(call, value, address);
}

static ptrdiff_t ll_host_length(ll_value value) { return TYPEOF(value) == VECSXP ? XLENGTH(value) : -1; }
static ll_value ll_host_item(ll_value list, ptrdiff_t at)
{
    return TYPEOF(list) == STRSXP ? STRING_ELT(list, at) : VECTOR_ELT(list, at);
}
static bool ll_host_is_tuple(ll_value value) { return TYPEOF(value) == VECSXP; }
static bool ll_host_has_names(ll_value value)
{
    return TYPEOF(value) == VECSXP && Rf_getAttrib(value, R_NamesSymbol) != R_NilValue;
}
static ptrdiff_t ll_host_name_count(ll_value value) { return XLENGTH(value); }

static ll_value ll_host_named(ll_value value, const char *name)
{
    for (R_xlen_t at = 0; at < XLENGTH(value); at++)
        if (strcmp(CHAR(STRING_ELT(Rf_getAttrib(value, R_NamesSymbol), at)), name) == 0)
            return VECTOR_ELT(value, at);
    return NULL;
}

static inline ll_value ll_host_call(ll_call *call, ll_value callable, ll_value *values, int count)
{
    SEXP expression = ll_hold(call, Rf_lcons(callable, Rf_allocList(count))), next = CDR(expression);
    for (int at = 0; at < count; at++, next = CDR(next))
        SETCAR(next, TYPEOF(values[at]) == SYMSXP || TYPEOF(values[at]) == LANGSXP ? Rf_lang2(R_QuoteSymbol, values[at])
                                                                                   : values[at]);
    return ll_hold(call, Rf_eval(expression, ll_helpers));
}

#define LL_HELP(name, ...) \
    ((SEXP)ll_host_call(call, Rf_install(name), (ll_value[]){__VA_ARGS__}, LL_COUNT(((ll_value[]){__VA_ARGS__}))))

static bool ll_host_choice(ll_call *call, ll_value value, ll_type *type, int *rank, int *class)
{
    const bool is_listed = ll_host_length(value) == 1;
    SEXP found = Rf_isFunction(is_listed ? ll_host_item(value, 0) : value) ? LL_HELP(".as_choice", value) : R_NilValue;
    if (found != R_NilValue)
        *type = (ll_type){*CHAR(STRING_ELT(found, 0)), 0}, *rank = is_listed ? -1 : 0, *class = -1;
    return found != R_NilValue;
}

static void ll_host_describe(ll_call *call, ll_value value, char *words, size_t room)
{
    snprintf(words, room, "%s", CHAR(STRING_ELT(LL_HELP(".describe", value), 0)));
}

static inline ll_type ll_host_type(ll_type type)
{
    return type.family == 'l' || (type.family == 'i' && type.size <= 4) ? (ll_type){type.family, 4}
           : type.family == 'c'                                         ? (ll_type){'c', 16}
           : type.family == 'p'                                         ? type
                                                                        : (ll_type){'r', 8};
}

static const char *ll_host_type_name(ll_type type)
{
    return type.family == 'l'   ? "logicals"
           : type.family == 's' ? "strings"
           : type.family == 'c' ? "complex numbers"
           : type.family == 'r' ? (type.size == 4 ? "single precision" : "doubles")
                                : "integers";
}

static inline ll_value ll_host_new_real(ll_call *call, double real) { return ll_hold(call, Rf_ScalarReal(real)); }

static ll_value ll_host_new_scalar(ll_call *call, ll_type type, const ll_word *word)
{
    if (type.family == 'p')
        return word->p ? ll_hold(call, R_MakeExternalPtr(word->p, R_NilValue, R_NilValue)) : R_NilValue;
    if (type.family == 'r' || (type.family == 'i' && word->i4 == NA_INTEGER))
        return ll_host_new_real(call, type.family == 'r' ? word->r8 : word->i4);
    if (type.family != 'c')
        return ll_hold(call, type.family == 'l' ? Rf_ScalarLogical(word->i4 != 0) : Rf_ScalarInteger(word->i4));
    SEXP value = ll_hold(call, Rf_allocVector(CPLXSXP, 1));
    return memcpy(COMPLEX(value), word, 16), value;
}

static ll_value ll_host_new_text(ll_call *call, const char *text, size_t length)
{
    /* A string of R ends at a zero, as one of C does. */
    return ll_hold(call, Rf_ScalarString(Rf_mkCharLenCE(text, (int)strnlen(text, length), CE_UTF8)));
}

static ll_value ll_shaped(ll_call *call, int type, const ll_array *array)
{
    SEXP value = ll_hold(call, Rf_allocVector((SEXPTYPE)type, (R_xlen_t)ll_element_count(array)));
    SEXP extents = array->rank > 1 ? ll_hold(call, Rf_allocVector(INTSXP, array->rank)) : NULL;
    SEXP lower = array->has_lower ? ll_hold(call, Rf_allocVector(REALSXP, array->rank)) : NULL;
    for (int at = 0; at < array->rank; at++) {
        if (extents)
            INTEGER(extents)[at] = (int)array->extent[at];
        if (lower)
            REAL(lower)[at] = (double)array->lower[at];
    }
    if (extents)
        Rf_setAttrib(value, R_DimSymbol, extents);
    if (lower)
        Rf_setAttrib(value, ll_object_tag, lower);
    return value;
}

static ll_value ll_host_new_array(ll_call *call, ll_array *array, bool is_row_major)
{
    const char family = array->type.family;
    const int rank = array->rank;
    if ((void)is_row_major, family == 'p')
        ll_fail(call, LL_TYPE_ERROR, "R has no arrays of addresses");
    const ll_value value = ll_shaped(call,
                                     family == 'l'   ? LGLSXP
                                     : family == 'i' ? INTSXP
                                     : family == 'c' ? CPLXSXP
                                                     : REALSXP,
                                     array);
    ll_host_array(call, NULL, value, array), array->rank = rank;
    return memset(array->data, 0, ll_element_count(array) * array->type.size), value;
}

static ll_value ll_host_view(ll_call *call, const ll_array *array, bool is_owned, ll_value holders)
{
    return (void)call, (void)array, (void)is_owned, (void)holders, NULL;
}

static void ll_host_freeze(ll_value array) { (void)array; }
static void ll_host_store_strings(ll_call *call, ll_value to, ll_value from) { (void)call, (void)to, (void)from; }
static ll_value ll_host_new_list(ll_call *call, ptrdiff_t length)
{
    return ll_hold(call, Rf_allocVector(VECSXP, length));
}
static ll_value ll_host_fixed_list(ll_call *call, ll_value list) { return (void)call, list; }
static void ll_host_set_item(ll_value list, ptrdiff_t at, ll_value item) { SET_VECTOR_ELT(list, at, item); }

static ll_value ll_host_new_strings(ll_call *call, ll_value flat, const ll_array *shape, size_t length)
{
    SEXP strings = ((void)length, ll_shaped(call, STRSXP, shape));
    for (R_xlen_t at = 0; at < XLENGTH(strings); at++)
        SET_STRING_ELT(strings, at, STRING_ELT(VECTOR_ELT(flat, at), 0));
    return strings;
}

/* R cannot show memory of unknown size, so the callback gets a function that copies as much as it asks for. */
static ll_value ll_host_new_pointer(ll_call *call, const ll_parameter *it, void *address)
{
    SEXP parameter = ll_hold(call, R_MakeExternalPtr((void *)it, R_NilValue, R_NilValue));
    return LL_HELP(".new_pointer", ll_hold(call, R_MakeExternalPtr(address, parameter, R_NilValue)));
}

static void ll_host_expire_pointer(ll_value pointer)
{
    R_ClearExternalPtr(Rf_getAttrib(pointer, Rf_install("address")));
}

static ll_value ll_host_outputs(ll_call *call, int routine, const char **names, ll_value *values, int count)
{
    static SEXP known[LL_ROUTINE_COUNT + 1];
    if (!known[routine]) {
        R_PreserveObject(known[routine] = ll_hold(call, Rf_allocVector(STRSXP, count)));
        for (int at = 0; at < count; at++)
            SET_STRING_ELT(known[routine], at, Rf_mkChar(names[at]));
        MARK_NOT_MUTABLE(known[routine]);
    }
    SEXP list = ll_host_new_list(call, count);
    for (int at = 0; at < count; at++)
        SET_VECTOR_ELT(list, at, values[at]);
    return Rf_setAttrib(list, R_NamesSymbol, known[routine]), list;
}

/* Raises the call's fault, or gives its output. */
static SEXP ll_return(ll_call *call, ll_value output)
{
    char message[LL_MESSAGE];
    SEXP result = output && output != &ll_passed_over ? output : R_NilValue;
    if (!call->fault && !call->warning)
        return ll_host_release(call, 0), result;
    snprintf(message, sizeof message, "%s", call->message ? call->message : call->warning ? call->warning : "");
    free(call->message), free(call->warning);
    if (call->error)
        R_ReleaseObject(ll_hold(call, call->error)), R_ContinueUnwind(call->error);
    LL_HELP(".signal", ll_host_new_text(call, message, sizeof message),
            ll_host_new_real(call, call->fault == LL_STOP ? call->status : NA_REAL),
            call->fault ? Rf_ScalarLogical(1) : Rf_ScalarLogical(0));
    return ll_host_release(call, 0), result;
}

/* Runs the statements that follow, up to LL_END, as a call that gives `output`. */
#define LL_BEGIN \
    ll_call state, *call = &state; \
    ll_value volatile output = NULL; \
    ll_start(call, NULL, NULL); \
    if (sigsetjmp(call->jump, 0) == 0) {
#define LL_END \
    } \
    return ll_finish(call), ll_return(call, output)

static SEXP ll_r_free(SEXP value)
{
    LL_BEGIN
    if (ll_host_object(value))
        ll_free_object(call, ll_host_object(value));
    LL_END;
}

static void ll_finalize(SEXP value)
{
    ll_r_record *record = R_ExternalPtrAddr(value);
    ll_r_free(value), ll_end_lease(&record->lease);
    R_ClearExternalPtr(value), free(record);
}

static SEXP ll_new_record(ll_call *call, SEXP tag, SEXP held)
{
    SEXP value = ll_hold(
        call, R_MakeExternalPtr(memset(ll_allocate(call, sizeof(ll_r_record)), 0, sizeof(ll_r_record)), tag, held));
    return R_RegisterCFinalizerEx(value, ll_finalize, TRUE), value;
}

static void ll_host_set_class(ll_call *call, ll_value object, int class)
{
    (void)call, Rf_setAttrib(object, R_ClassSymbol, VECTOR_ELT(ll_class_names, class));
}

static ll_value ll_host_new_object(ll_call *call, int class, ll_value like)
{
    SEXP value = ((void)like, ll_new_record(call, ll_object_tag, ll_host_new_list(call, LL_SHELVES)));
    return ll_host_set_class(call, value, class), value;
}

static ll_lease *ll_host_new_lease(ll_call *call, ll_value callable, ll_value self)
{
    SEXP value = ll_new_record(call, R_NilValue, callable);
    ll_lease *lease = &((ll_r_record *)R_ExternalPtrAddr(value))->lease;
    return lease->callable = callable, lease->self = self, lease->value = value, lease;
}

/* A shelf is a list of pairs of a key and a value. A key that is not among the newest is taken as new. */
static void ll_host_keep(ll_call *call, ll_value object, int shelf, uintptr_t key, ll_value value)
{
    SEXP shelves = object ? R_ExternalPtrProtected(object) : ll_library_shelves, it = VECTOR_ELT(shelves, shelf);
    for (int tried = 0; it != R_NilValue && tried < 2048; tried++, it = CDR(it))
        if ((uintptr_t)R_ExternalPtrAddr(CAR(it)) == key) {
            R_SetExternalPtrProtected(CAR(it), value);
            return;
        }
    SET_VECTOR_ELT(
        shelves, shelf,
        Rf_cons(ll_hold(call, R_MakeExternalPtr((void *)key, R_NilValue, value)), VECTOR_ELT(shelves, shelf)));
}

static ll_value ll_host_kept(ll_call *call, ll_value object, int shelf)
{
    SEXP it = VECTOR_ELT(object ? R_ExternalPtrProtected(object) : ll_library_shelves, shelf);
    SEXP list = ll_host_new_list(call, Rf_length(it));
    for (R_xlen_t at = 0; it != R_NilValue; it = CDR(it))
        SET_VECTOR_ELT(list, at++, R_ExternalPtrProtected(CAR(it)));
    return list;
}

static bool ll_host_is_callable(ll_value value) { return Rf_isFunction(value); }
/* A lease may already be waiting for its finaliser, so none is used again. */
static bool ll_host_is_same_callable(ll_value one, ll_value other) { return (void)one, (void)other, false; }

static void ll_host_arity(ll_call *call, ll_value callable, int *least, int *most)
{
    const int *arity = INTEGER(LL_HELP(".arity", callable));
    *least = arity[0], *most = arity[1];
}

/* Outputs can only be returned. */
static size_t ll_host_assignments(ll_call *call, ll_value callable, const char **kinds)
{
    return (void)call, (void)callable, (void)kinds, 0;
}

static ll_value ll_host_each(ll_call *call, const ll_routine *routine)
{
    SEXP given = ll_host_new_list(call, routine->signature.count),
         keys = ll_hold(call, Rf_allocVector(STRSXP, routine->signature.count));
    for (int at = 0; at < routine->signature.count; at++) {
        SET_VECTOR_ELT(given, at, call->arguments[at].given ? call->arguments[at].given : R_NilValue);
        SET_STRING_ELT(keys, at, Rf_mkChar(routine->signature.parameters[at].name));
    }
    Rf_setAttrib(given, R_NamesSymbol, keys);
    return LL_HELP(".each", ll_hold(call, Rf_ScalarInteger(-1 - (int)(routine - ll_routines))), given);
}

typedef struct {
    void (*action)(void *);
    void *data;
    sigjmp_buf jump;
} ll_shield;

static SEXP ll_shielded(void *data) { return ((ll_shield *)data)->action(((ll_shield *)data)->data), R_NilValue; }

static void ll_catch_jump(void *data, Rboolean is_jumping)
{
    if (is_jumping)
        siglongjmp(((ll_shield *)data)->jump, 1);
}

/* An error, an interrupt or a restart goes on from `ll_return`, once Fortran has been left. */
static void ll_host_shield(ll_call *call, void (*action)(void *), void *data)
{
    ll_shield shield = {.action = action, .data = data};
    SEXP const continuation = ll_hold(call, R_MakeUnwindCont());
    if (sigsetjmp(shield.jump, 0) == 0)
        R_UnwindProtect(ll_shielded, &shield, ll_catch_jump, &shield, continuation);
    else
        call->held_count = 1, call->fault = LL_HOST_ERROR, R_PreserveObject(call->error = continuation);
}

static void *ll_host_unlock(void) { return NULL; }
static void ll_host_lock(void *thread) { (void)thread; }
static void ll_host_wait(ll_call *call) { ll_fail(call, LL_RUNTIME_ERROR, "the library is in use by another thread"); }
static bool ll_host_attach(int *state) { return (void)state, pthread_equal(pthread_self(), ll_r_thread); }
static void ll_host_detach(int state) { (void)state; }
static void ll_host_report(ll_call *call)
{
    REprintf("%s\n", call->message ? call->message : "a callback failed"), free(call->message);
}
static void ll_host_flush(ll_call *call) { (void)call, R_FlushConsole(); }
static void ll_host_obey_signals(ll_call *call) { (void)call, R_CheckUserInterrupt(); }

/* R's own handler only sets a flag. */
static int *ll_interrupts_pending;
static void ll_host_trip(int signal) { (void)signal, *ll_interrupts_pending = 1; }

/* `number` is that of a callable, or from -1 down that of a routine. Values with no name go by position. */
static SEXP ll_r_call(SEXP number, SEXP list)
{
    ll_call call;
    const int count = LENGTH(list), at = *INTEGER(number);
    SEXP keys = Rf_getAttrib(list, R_NamesSymbol);
    ll_value values[count + 1];
    const char *names[count + 1];
    ll_values given = {values, names, 0, 0};
    for (int is_named = 0; is_named <= (keys != R_NilValue); is_named++) {
        for (int place = 0; place < count; place++) {
            const char *name = keys == R_NilValue ? "" : CHAR(STRING_ELT(keys, place));
            if ((*name != 0) == is_named)
                names[is_named ? given.count - given.positional : 0] = name,
                                                                  values[given.count++] = VECTOR_ELT(list, place);
        }
        given.positional = is_named ? given.positional : given.count;
    }
    const ll_specific only = {-1 - at, false};
    const ll_value output = ll_dispatch(
        &call, at >= 0 ? &ll_callables[at] : &(ll_callable){ll_routines[only.routine].name, "", &only, 1, true, false},
        &given);
    return output == &ll_passed_over && !call.fault ? (ll_host_release(&call, 0), ll_object_tag)
                                                    : ll_return(&call, output);
}

static SEXP ll_r_create(SEXP class)
{
    LL_BEGIN
    output = ll_wrap(call, *INTEGER(class), ll_create(call, *INTEGER(class)), NULL);
    LL_END;
}

static SEXP ll_r_copy(SEXP value)
{
    LL_BEGIN
    const ll_object *object = ll_need_object(call, "the object", -1, value);
    output = ll_wrap(call, object->class, ll_copy_handle(call, object), NULL);
    ll_share(call, output, value);
    LL_END;
}

/* Whether two values stand for the very same objects. */
static SEXP ll_r_same(SEXP one, SEXP other)
{
    const ll_object *left = ll_host_object(one), *right = ll_host_object(other);
    bool is_same = ll_host_length(one) > 0 && ll_host_length(one) == ll_host_length(other);
    for (ptrdiff_t at = 0; is_same && at < ll_host_length(one); at++)
        is_same = *LOGICAL(ll_r_same(ll_host_item(one, at), ll_host_item(other, at)));
    if (left && right && left->handle && right->handle)
        is_same = left->pin.address == right->pin.address && left->class == right->class && !right->pin.is_gone;
    return Rf_ScalarLogical(is_same);
}

static SEXP ll_r_read(SEXP pointer, SEXP count)
{
    LL_BEGIN
    const ll_parameter *it = R_ExternalPtrAddr(R_ExternalPtrTag(pointer));
    ll_array made,
        array = {R_ExternalPtrAddr(pointer), it->type, 1, .extent = {*INTEGER(count)}, .stride = {it->type.size}};
    if (!array.data || array.extent[0] < 0)
        ll_fail(call, LL_VALUE_ERROR,
                "%s can be read only while its callback runs, and by a count that is not negative", it->name);
    output = it->type.family == 's' ? ll_host_new_text(call, array.data, (size_t)array.extent[0])
                                    : ll_give_copy(call, it->name, &array, &made);
    LL_END;
}

static SEXP ll_r_load(SEXP helpers, SEXP class_names)
{
    ll_object_tag = Rf_install(LL_NAME ".fortran"), ll_r_thread = pthread_self();
    R_PreserveObject(ll_helpers = helpers), R_PreserveObject(ll_class_names = class_names);
    R_PreserveObject(ll_library_shelves = Rf_allocVector(VECSXP, LL_SHELVES));
    ll_interrupts_pending = dlsym(RTLD_DEFAULT, "R_interrupts_pending");
    ll_load(NULL, dlsym(RTLD_DEFAULT, "Rf_eval"));
    ll_interpreter = ll_interrupts_pending ? dlsym(RTLD_DEFAULT, "Rf_eval") : NULL;
    return ll_object_tag;
}

void LL_INIT(DllInfo *library)
{
#define LL_ROUTINE(name, count) {#name, (DL_FUNC)(void (*)(void))ll_r_##name, count}
    static const R_CallMethodDef routines[] = {
        LL_ROUTINE(call, 2), LL_ROUTINE(create, 1), LL_ROUTINE(copy, 1), LL_ROUTINE(free, 1),
        LL_ROUTINE(same, 2), LL_ROUTINE(read, 2),   LL_ROUTINE(load, 2), {0},
    };
    R_registerRoutines(library, NULL, routines, NULL, NULL);
    R_useDynamicSymbols(library, FALSE);
}
