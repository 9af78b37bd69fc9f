/* ---- Python as the host: its values ---- */

/* NumPy keeps these layouts, and the numbers of its functions, the same in 1.x and 2.x. So no header is needed. */
typedef struct {
    PyObject_HEAD
    PyObject *scalar_type;
    char kind, letter, byte_order, flags;
    int number;
} ll_numpy_dtype;

typedef struct {
    PyObject_HEAD
    char *data;
    int rank;
    Py_ssize_t *shape, *strides;
    PyObject *base;
    ll_numpy_dtype *dtype;
    int flags;
} ll_numpy_array;

enum { LL_NUMPY_TYPE = 2, LL_NUMPY_NEW = 93, LL_NUMPY_SET_BASE = 282, LL_NUMPY_WRITABLE = 0x400, LL_NUMPY_STRING = 18 };
static void **ll_numpy;
static PyTypeObject *ll_ndarray;
/* By NumPy's numbers. */
static const ll_type ll_numpy_types[] = {
    {'l', 1}, {'i', 1}, {'n', 1}, {'i', 2}, {'n', 2},  {'i', 4}, {'n', 4},  {'i', 8},  {'n', 8},
    {'i', 8}, {'n', 8}, {'r', 4}, {'r', 8}, {'r', 16}, {'c', 8}, {'c', 16}, {'c', 32},
};

/* The globals of the Python half, which does what is neither quick nor particular to Fortran. */
static PyObject *ll_helpers;
static PyTypeObject *ll_object_type, *ll_memory_type, *ll_lease_type;
static PyObject *ll_python_classes[LL_CLASS_COUNT + 1], *ll_tuple_classes[LL_ROUTINE_COUNT + 1],
    *ll_shelves[LL_SHELVES];

typedef struct {
    PyObject_HEAD
    ll_object object;
    PyObject *shelves[LL_SHELVES];
} ll_python_object;

/* The base of an array that shows Fortran's memory. */
typedef struct {
    PyObject_HEAD
    ll_pin pin;
    ll_numpy_array *array;
    void *owned;
    PyObject *holders;
    bool has_lower;
    ptrdiff_t lower[LL_MOST_RANK];
} ll_python_memory;

typedef struct {
    PyObject_HEAD
    ll_lease lease;
} ll_python_lease;

LL_FAILS void ll_fail_as_raised(ll_call *call)
{
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    if (traceback)
        PyException_SetTraceback(error, traceback);
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    call->fault = LL_HOST_ERROR, call->error = error;
    siglongjmp(call->jump, 1);
}

/* Takes a new reference, or NULL for an exception. */
static inline ll_value ll_hold(ll_call *call, PyObject *value)
{
    if (LL_UNLIKELY(!value))
        ll_fail_as_raised(call);
    if (LL_UNLIKELY(call->held_count == call->held_room)) {
        ll_value *more = ll_allocate(call, 2 * (size_t)call->held_room * sizeof *more);
        memcpy(more, call->held, (size_t)call->held_count * sizeof *more);
        free(call->held == call->first_held ? NULL : call->held);
        call->held = more, call->held_room *= 2;
    }
    return call->held[call->held_count++] = value;
}

static inline void ll_host_release(ll_call *call, int left)
{
    while (call->held_count > left)
        Py_DECREF((PyObject *)call->held[--call->held_count]);
    if (LL_UNLIKELY(call->held != call->first_held) && left == 0)
        free(call->held), call->held = call->first_held, call->held_room = LL_COUNT(call->first_held);
}

#define LL_HELP(name, ...) \
    ((PyObject *)ll_hold(call, PyObject_CallFunction(PyDict_GetItemString(ll_helpers, name), __VA_ARGS__)))

static void ll_host_retain(ll_value value) { Py_INCREF((PyObject *)value); }
static void ll_host_forget(ll_value value) { Py_DECREF((PyObject *)value); }
static ll_value ll_host_borrow(ll_call *call, ll_value value) { return ll_host_retain(value), ll_hold(call, value); }

static inline bool ll_host_is_none(ll_value value) { return value == Py_None; }
static inline ll_value ll_host_none(void) { return Py_None; }
static inline int ll_host_truth(ll_value value) { return value == Py_True ? 1 : value == Py_False ? 0 : -1; }

static inline bool ll_host_real(ll_value value, double *real)
{
    PyTypeObject *type = Py_TYPE((PyObject *)value);
    if (type != &PyFloat_Type && (type == &PyLong_Type || type == ll_ndarray || !PyType_IsSubtype(type, &PyFloat_Type)))
        return false;
    return *real = PyFloat_AsDouble(value), true;
}

static inline bool ll_host_integer(ll_value value, int64_t *integer)
{
    int overflow = 1;
    if (PyLong_CheckExact((PyObject *)value))
        *integer = PyLong_AsLongAndOverflow(value, &overflow);
    return !overflow;
}

static bool ll_host_text(ll_call *call, ll_value value, const char **text, size_t *length)
{
    PyObject *given = value;
    Py_ssize_t size;
    if (PyUnicode_Check(given) && (*text = PyUnicode_AsUTF8AndSize(given, &size)))
        return *length = (size_t)size, true;
    if (PyUnicode_Check(given))
        PyErr_Clear(), given = ll_hold(call, PyUnicode_AsEncodedString(given, "utf-8", "surrogateescape"));
    else if (PyByteArray_Check(given))
        given = ll_hold(call, PyBytes_FromObject(given));
    else if (!PyBytes_Check(given) && Py_TYPE(given) != ll_ndarray && !PyLong_Check(given) && !PyFloat_Check(given)
             && PyObject_HasAttrString(given, "__fspath__") && !PyType_Check(given))
        return ll_host_text(call, ll_hold(call, PyOS_FSPath(given)), text, length);
    if (!PyBytes_Check(given))
        return false;
    return *text = PyBytes_AsString(given), *length = (size_t)PyBytes_Size(given), true;
}

static char *ll_host_buffer(ll_call *call, ll_value value, size_t *length)
{
    if (!PyByteArray_Check((PyObject *)value))
        return NULL;
    const size_t size = (size_t)PyByteArray_Size(value);
    if (size < *length && PyByteArray_Resize(value, (Py_ssize_t)*length) != 0)
        ll_fail_as_raised(call);
    *length = size < *length ? *length : size;
    return memset(PyByteArray_AsString(value) + size, ' ', *length - size) - size;
}

static inline bool ll_read_numpy(const ll_numpy_array *from, ll_array *array)
{
    if ((size_t)from->dtype->number >= LL_COUNT(ll_numpy_types) || from->dtype->byte_order == '>'
        || from->rank > LL_MOST_RANK)
        return false;
    array->data = from->data, array->type = ll_numpy_types[from->dtype->number], array->rank = from->rank;
    array->is_writable = from->flags & LL_NUMPY_WRITABLE, array->is_own = true,
    array->is_loose = array->has_lower = array->is_fortrans = false;
    for (int at = 0; at < from->rank; at++)
        array->extent[at] = from->shape[at], array->stride[at] = from->strides[at];
    const PyObject *base = from->base;
    while (base && Py_TYPE((PyObject *)base) == ll_ndarray)
        base = ((const ll_numpy_array *)base)->base;
    if (LL_UNLIKELY(base) && Py_TYPE((PyObject *)base) == ll_memory_type) {
        const ll_python_memory *memory = (const ll_python_memory *)base;
        array->is_fortrans = !memory->owned && !memory->pin.is_gone,
        array->has_lower = memory->has_lower && memory->array == from;
        memcpy(array->lower, memory->lower, sizeof array->lower);
    }
    return true;
}

LL_COLD bool ll_read_as_numpy(ll_call *call, const ll_parameter *wanted, ll_value value, ll_array *array)
{
    PyObject *found = LL_HELP("_as_array", "Os", value, wanted ? wanted->name : "");
    if (found == Py_None || !ll_read_numpy((ll_numpy_array *)PyTuple_GetItem(found, 0), array))
        return false;
    array->is_own = PyTuple_GetItem(found, 1) == Py_True, array->is_loose = PyTuple_GetItem(found, 2) == Py_True;
    return true;
}

static inline bool ll_host_own_array(ll_value value, ll_array *array)
{
    return Py_TYPE((PyObject *)value) == ll_ndarray && ll_read_numpy(value, array);
}

static inline bool ll_host_array(ll_call *call, const ll_parameter *wanted, ll_value value, ll_array *array)
{
    if (ll_host_own_array(value, array))
        return true;
    size_t length = 0;
    const char *bytes = wanted && wanted->type.family == 'u' ? ll_host_buffer(call, value, &length) : NULL;
    if (!bytes && !(wanted && wanted->type.family == 'u' && ll_host_text(call, value, &bytes, &length)))
        return ll_read_as_numpy(call, wanted, value, array);
    const bool is_own = PyByteArray_Check((PyObject *)value);
    *array = (ll_array){(char *)bytes, {'i', 1}, 1, is_own, is_own, .extent = {(ptrdiff_t)length}, .stride = {1}};
    return true;
}

static ll_value ll_host_strings(ll_call *call, ll_value value, ll_array *shape)
{
    PyObject *found = LL_HELP("_as_strings", "(O)", value);
    if (found == Py_None || PyTuple_Size(found) > LL_MOST_RANK + 1)
        return NULL;
    *shape = (ll_array){.type = {'s', 1}, .rank = (int)PyTuple_Size(found) - 1};
    for (int at = 0; at < shape->rank; at++)
        shape->extent[at] = PyLong_AsSsize_t(PyTuple_GetItem(found, at + 1));
    return PyTuple_GetItem(found, 0);
}

static bool ll_host_address(ll_call *call, ll_value value, void **address, void ***cell)
{
    PyObject *found = LL_HELP("_as_address", "(O)", value);
    if (found != Py_None)
        *address = PyLong_AsVoidPtr(PyTuple_GetItem(found, 0)), *cell = PyLong_AsVoidPtr(PyTuple_GetItem(found, 1));
    return found != Py_None;
}

static bool ll_host_c_function(ll_call *call, ll_value value, void **address)
{
    void **cell;
    /* Only the classes of ctypes need asking, and they have a metaclass. */
    return Py_TYPE((PyObject *)Py_TYPE((PyObject *)value)) != &PyType_Type && PyCallable_Check(value)
           && ll_host_address(call, value, address, &cell);
}

static ll_object *ll_host_object(ll_value value)
{
    return PyObject_TypeCheck((PyObject *)value, ll_object_type) ? &((ll_python_object *)value)->object : NULL;
}

static bool ll_host_is_tuple(ll_value value) { return PyTuple_Check((PyObject *)value); }
static bool ll_host_has_names(ll_value value) { return PyDict_Check((PyObject *)value); }
static ll_value ll_host_named(ll_value value, const char *name) { return PyDict_GetItemString(value, name); }
static ll_value ll_host_item(ll_value list, ptrdiff_t at)
{
    return ll_host_is_tuple(list) ? PyTuple_GetItem(list, at) : PyList_GetItem(list, at);
}

static ptrdiff_t ll_host_length(ll_value value)
{
    return ll_host_is_tuple(value) ? PyTuple_Size(value) : PyList_Check((PyObject *)value) ? PyList_Size(value) : -1;
}

static ptrdiff_t ll_host_name_count(ll_value value) { return PyDict_Size(value); }

static bool ll_host_choice(ll_call *call, ll_value value, ll_type *type, int *rank, int *class)
{
    int family, size;
    PyObject *found = PyCallable_Check(value) ? LL_HELP("_as_choice", "(O)", value) : Py_None;
    if (found == Py_None || !PyArg_ParseTuple(found, "Ciii", &family, &size, rank, class))
        return false;
    return *type = (ll_type){(char)family, (unsigned char)size}, true;
}

static void ll_host_describe(ll_call *call, ll_value value, char *words, size_t room)
{
    snprintf(words, room, "%s", PyUnicode_AsUTF8AndSize(LL_HELP("_describe", "(O)", value), NULL));
}

static inline ll_type ll_host_type(ll_type type) { return type.family == 'l' ? (ll_type){'l', 1} : type; }

static int ll_numpy_number(ll_type type)
{
    int number = 0;
    type.family = type.family == 'p' ? 'n' : type.family;
    while (number < (int)LL_COUNT(ll_numpy_types) && !ll_is_type(ll_numpy_types[number], type))
        number++;
    return number;
}

static const char *ll_host_type_name(ll_type type)
{
    static const char *const names[] = {
        "bool", "int8", "uint8",   "int16",   "uint16",     "int32",     "uint32",     "int64",       "uint64",
        "",     "",     "float32", "float64", "longdouble", "complex64", "complex128", "clongdouble", "any type"};
    return type.family == 's' ? "strings" : names[ll_numpy_number(ll_host_type(type))];
}

static ll_numpy_array *ll_new_numpy(ll_call *call, const ll_array *array, char *data, int flags)
{
    typedef PyObject *maker(PyTypeObject *, int, const ptrdiff_t *, int, const ptrdiff_t *, void *, int, int,
                            PyObject *);
    return ll_hold(call, ((maker *)ll_numpy[LL_NUMPY_NEW])(ll_ndarray, array->rank, array->extent,
                                                           ll_numpy_number(array->type), data ? array->stride : NULL,
                                                           data, 0, flags, NULL));
}

static ll_value ll_host_new_array(ll_call *call, ll_array *array, bool is_row_major)
{
    ll_numpy_array *made = ll_new_numpy(call, array, NULL, !is_row_major);
    const ll_type type = array->type;
    ll_read_numpy(made, array), array->type = type;
    memset(made->data, 0, ll_element_count(array) * type.size);
    return made;
}

static void ll_host_freeze(ll_value array) { ((ll_numpy_array *)array)->flags &= ~LL_NUMPY_WRITABLE; }

static ll_python_memory *ll_memory_of(ll_pin *pin)
{
    return (ll_python_memory *)((char *)pin - offsetof(ll_python_memory, pin));
}

/* Fortran would not see a write to memory that it has freed. */
static void ll_retire_view(ll_pin *pin) { ll_host_freeze(ll_memory_of(pin)->array); }

static bool ll_recall_view(ll_pin *pin)
{
    ll_python_memory *memory = ll_memory_of(pin);
    ll_numpy_array *view = memory->array, *hidden = (ll_numpy_array *)view->base;
    const bool has_slices = Py_REFCNT(hidden) > 1;
    ll_array old, copy;
    ll_host_freeze(view);
    if (Py_REFCNT(view) > 1 && ll_read_numpy(view, &old)) {
        ll_copy_shape(&copy, &old, old.type), ll_pack(&copy, old.type.size);
        if ((memory->owned = copy.data = malloc(ll_element_count(&old) * old.type.size + 1))) {
            ll_copy(NULL, NULL, &copy, &old), view->data = copy.data;
            memcpy(view->strides, copy.stride, (size_t)copy.rank * sizeof *copy.stride);
        }
    }
    return memory->array = hidden, Py_DECREF(view), has_slices;
}

static ll_numpy_array *ll_new_view(ll_call *call, const ll_array *array, PyObject *base)
{
    ll_numpy_array *view = ll_new_numpy(call, array, array->data, array->is_writable ? LL_NUMPY_WRITABLE : 0);
    Py_INCREF(base);
    if (((int (*)(void *, void *))ll_numpy[LL_NUMPY_SET_BASE])(view, base) != 0)
        ll_fail_as_raised(call);
    return view;
}

static ll_value ll_host_view(ll_call *call, const ll_array *array, bool is_owned, ll_value holders)
{
    ll_python_memory *memory = ll_hold(call, PyType_GenericAlloc(ll_memory_type, 0));
    memory->array = ll_new_view(call, array, (PyObject *)memory);
    Py_XINCREF((PyObject *)holders);
    memory->owned = is_owned ? array->data : NULL, memory->holders = holders;
    memory->has_lower = array->has_lower, memcpy(memory->lower, array->lower, sizeof array->lower);
    if (is_owned)
        return memory->array;
    /* NumPy makes the first view the base of every slice. With that one hidden, its references count them. */
    if (ll_is_on_lent_stack(array->data))
        ll_host_retain(memory->array = ll_new_view(call, array, (PyObject *)memory->array)),
            memory->pin.recall = ll_recall_view;
    memory->pin.retire = ll_retire_view, ll_set_pin(&memory->pin, array->data);
    return memory->array;
}

static inline ll_value ll_host_new_real(ll_call *call, double real) { return ll_hold(call, PyFloat_FromDouble(real)); }

static ll_value ll_host_new_scalar(ll_call *call, ll_type type, const ll_word *word)
{
    if (type.family == 'i')
        return ll_hold(call, PyLong_FromLong(ll_read_integer(type.size, word)));
    if (type.family == 'l')
        return word->l1 ? Py_True : Py_False;
    if (type.family == 'p')
        return word->p ? ll_hold(call, PyLong_FromVoidPtr(word->p)) : Py_None;
    if (type.family == 'r' && type.size <= 8)
        return ll_host_new_real(call, type.size == 4 ? word->r4 : word->r8);
    if (type.family == 'c' && type.size <= 16) {
        const double _Complex value = type.size == 8 ? word->c8 : word->c16;
        return ll_hold(call, PyComplex_FromDoubles(__real__ value, __imag__ value));
    }
    /* A float would round a long double. */
    ll_array array = {.type = type};
    const ll_value made = ll_host_new_array(call, &array, false);
    memcpy(array.data, word, type.size);
    return ll_hold(call, PyObject_GetItem(made, ll_hold(call, PyTuple_New(0))));
}

static ll_value ll_host_new_text(ll_call *call, const char *text, size_t length)
{
    return ll_hold(call, PyUnicode_DecodeUTF8(text, (Py_ssize_t)length, "surrogateescape"));
}

static ll_value ll_host_new_buffer(ll_call *call, size_t length)
{
    const ll_value buffer = ll_hold(call, PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)length));
    return memset(PyByteArray_AsString(buffer), ' ', length), buffer;
}

static ll_value ll_host_new_list(ll_call *call, ptrdiff_t length) { return ll_hold(call, PyList_New(length)); }
static ll_value ll_host_fixed_list(ll_call *call, ll_value list) { return LL_HELP("_Parts", "(O)", list); }
static void ll_host_set_item(ll_value list, ptrdiff_t at, ll_value item)
{
    ll_host_retain(item), PyList_SetItem(list, at, item);
}

static ll_value ll_host_new_strings(ll_call *call, ll_value flat, const ll_array *shape, size_t length)
{
    const ll_value extents = ll_host_new_list(call, shape->rank);
    for (int at = 0; at < shape->rank; at++)
        ll_host_set_item(extents, at, ll_hold(call, PyLong_FromSsize_t(shape->extent[at])));
    return LL_HELP("_new_strings", "OOn", flat, extents, (Py_ssize_t)length);
}

static void ll_host_store_strings(ll_call *call, ll_value to, ll_value from)
{
    LL_HELP("_store_strings", "OO", to, from);
}

static ll_value ll_host_new_pointer(ll_call *call, const ll_parameter *it, void *address)
{
    const ll_type type = it->type.family == 'l' && it->type.size > 1 ? (ll_type){'i', it->type.size} : it->type;
    return LL_HELP("_new_pointer", "ns", (Py_ssize_t)address, type.family == 's' ? "S1" : ll_host_type_name(type));
}

static void ll_host_expire_pointer(ll_value pointer)
{
    Py_XDECREF(PyObject_CallFunctionObjArgs(PyDict_GetItemString(ll_helpers, "_expire_pointer"), pointer, NULL));
    PyErr_Clear();
}

static PyObject *ll_new_tuple(ll_call *call, ll_value *values, int count)
{
    PyObject *tuple = ll_hold(call, PyTuple_New(count));
    for (int at = 0; at < count; at++)
        ll_host_retain(values[at]), PyTuple_SetItem(tuple, at, values[at]);
    return tuple;
}

static ll_value ll_host_outputs(ll_call *call, int routine, const char **names, ll_value *values, int count)
{
    if (!ll_tuple_classes[routine]) {
        ll_value texts[count];
        for (int at = 0; at < count; at++)
            texts[at] = ll_host_new_text(call, names[at], strlen(names[at]));
        ll_host_retain(ll_tuple_classes[routine] = LL_HELP("_outputs_class", "(O)", ll_new_tuple(call, texts, count)));
    }
    PyObject *arguments = ll_new_tuple(call, &(ll_value){ll_new_tuple(call, values, count)}, 1);
    return ll_hold(call, ((newfunc)PyType_GetSlot(&PyTuple_Type, Py_tp_new))((PyTypeObject *)ll_tuple_classes[routine],
                                                                             arguments, NULL));
}

static ll_value ll_host_new_object(ll_call *call, int class, ll_value like)
{
    PyObject *made = ll_hold(
        call, PyType_GenericAlloc(like ? Py_TYPE((PyObject *)like) : (PyTypeObject *)ll_python_classes[class], 0));
    if (like)
        LL_HELP("_share_attributes", "OO", made, like);
    return made;
}

static void ll_host_set_class(ll_call *call, ll_value object, int class)
{
    if ((PyObject *)Py_TYPE((PyObject *)object) == ll_python_classes[ll_host_object(object)->class]
        && PyObject_SetAttrString(object, "__class__", ll_python_classes[class]) != 0)
        ll_fail_as_raised(call);
}

static ll_lease *ll_host_new_lease(ll_call *call, ll_value callable, ll_value self)
{
    ll_python_lease *made = ll_hold(call, PyType_GenericAlloc(ll_lease_type, 0));
    Py_XINCREF((PyObject *)self);
    ll_host_retain(callable), made->lease.callable = callable, made->lease.self = self, made->lease.value = made;
    return &made->lease;
}

static PyObject *ll_shelf(ll_call *call, ll_value object, int shelf)
{
    PyObject **place = object ? &((ll_python_object *)object)->shelves[shelf] : &ll_shelves[shelf];
    if (!*place && !(*place = PyDict_New()))
        ll_fail_as_raised(call);
    return *place;
}

static void ll_host_keep(ll_call *call, ll_value object, int shelf, uintptr_t key, ll_value value)
{
    if (PyDict_SetItem(ll_shelf(call, object, shelf), ll_hold(call, PyLong_FromSize_t(key)), value) != 0)
        ll_fail_as_raised(call);
}

static ll_value ll_host_kept(ll_call *call, ll_value object, int shelf)
{
    return ll_hold(call, PyDict_Values(ll_shelf(call, object, shelf)));
}

static bool ll_host_is_callable(ll_value value) { return PyCallable_Check(value); }

static bool ll_host_is_same_callable(ll_value one, ll_value other)
{
    /* Each `object.method` is a new value. */
    const bool are_methods = one && Py_TYPE((PyObject *)one) == Py_TYPE((PyObject *)other)
                             && (PyObject *)Py_TYPE((PyObject *)one) == PyDict_GetItemString(ll_helpers, "_MethodType");
    return one == other || (are_methods && PyObject_RichCompareBool(one, other, Py_EQ) == 1);
}

static void ll_host_arity(ll_call *call, ll_value callable, int *least, int *most)
{
    PyObject *arity = LL_HELP("_arity", "(O)", callable);
    *least = (int)PyLong_AsLong(PyTuple_GetItem(arity, 0)), *most = (int)PyLong_AsLong(PyTuple_GetItem(arity, 1));
}

static size_t ll_host_assignments(ll_call *call, ll_value callable, const char **kinds)
{
    PyObject *found = LL_HELP("_assignments", "(O)", callable);
    return *kinds = PyBytes_AsString(found), (size_t)PyBytes_Size(found);
}

static inline ll_value ll_host_call(ll_call *call, ll_value callable, ll_value *values, int count)
{
    if (count > 4)
        return ll_hold(call, PyObject_CallObject(callable, ll_new_tuple(call, values, count)));
    /* The first NULL ends the list, and no tuple is made. */
    return ll_hold(call,
                   PyObject_CallFunctionObjArgs(callable, count > 0 ? values[0] : NULL, count > 1 ? values[1] : NULL,
                                                count > 2 ? values[2] : NULL, count > 3 ? values[3] : NULL, NULL));
}

static inline void ll_host_shield(ll_call *call, void (*action)(void *), void *data) { (void)call, action(data); }
static void *ll_host_unlock(void) { return PyEval_SaveThread(); }
static void ll_host_lock(void *thread) { PyEval_RestoreThread(thread); }
static bool ll_host_attach(int *state) { return Py_IsInitialized() && (*state = (int)PyGILState_Ensure(), true); }
static void ll_host_detach(int state) { PyGILState_Release((PyGILState_STATE)state); }
static void ll_host_flush(ll_call *call) { LL_HELP("_flush", NULL); }
static void ll_host_trip(int signal) { PyErr_SetInterruptEx(signal); }

static void ll_host_obey_signals(ll_call *call)
{
    if (PyErr_CheckSignals() != 0)
        ll_fail_as_raised(call);
}

static void ll_host_wait(ll_call *call)
{
    void *thread = ll_host_unlock();
    nanosleep(&(struct timespec){0, 100000}, NULL);
    ll_host_lock(thread), ll_host_obey_signals(call);
}
