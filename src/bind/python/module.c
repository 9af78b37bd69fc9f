/* ---- Python as the host: the extension module ---- */

LL_COLD void ll_raise(ll_call *call)
{
    PyObject *const types[] = {
        [LL_TYPE_ERROR] = PyExc_TypeError,
        [LL_VALUE_ERROR] = PyExc_ValueError,
        [LL_OVERFLOW] = PyExc_OverflowError,
        [LL_UNDEFINED] = PyExc_NotImplementedError,
        [LL_NO_MEMORY] = PyExc_MemoryError,
        [LL_RUNTIME_ERROR] = PyExc_RuntimeError,
        [LL_STOP] = PyDict_GetItemString(ll_helpers, "FortranError"),
    };
    PyObject *error = call->error;
    if (!error) {
        PyObject *message = PyUnicode_DecodeUTF8(call->message, (Py_ssize_t)strlen(call->message), "replace");
        error = PyObject_CallFunction(types[call->fault], call->fault == LL_STOP ? "Ni" : "N", message, call->status);
    }
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error), Py_DECREF(error);
    free(call->message);
}

static void ll_host_report(ll_call *call) { ll_raise(call), PyErr_WriteUnraisable(NULL); }

static inline PyObject *ll_return(ll_call *call, ll_value output)
{
    PyObject *result = call->fault ? NULL : output == &ll_passed_over ? Py_NotImplemented : output ? output : Py_None;
    Py_XINCREF(result);
    ll_host_release(call, 0);
    if (LL_UNLIKELY(call->fault))
        ll_raise(call);
    else if (LL_UNLIKELY(call->warning) && PyErr_WarnEx(PyExc_RuntimeWarning, call->warning, 1) != 0)
        Py_CLEAR(result);
    if (LL_UNLIKELY(call->warning))
        free(call->warning);
    return result;
}

/* `self` is the object of a method, and else the module. */
static __attribute__((noinline)) PyObject *ll_enter(PyObject *self, PyObject *const *values, Py_ssize_t positional,
                                                    PyObject *keywords, int number)
{
    ll_call call;
    const int first = Py_TYPE(self) != &PyModule_Type, named = keywords ? (int)PyTuple_Size(keywords) : 0;
    if (LL_UNLIKELY(positional + named > 255))
        return PyErr_Format(PyExc_TypeError, "%s is given too many values", ll_callables[number].name);
    ll_value all[256];
    const char *names[256];
    const ll_values given = {first ? all : (ll_value *)values, names, first + (int)positional,
                             first + (int)positional + named};
    if (first)
        all[0] = self, memcpy(all + 1, values, (size_t)(given.count - 1) * sizeof *all);
    for (int at = 0; at < named; at++)
        if (!(names[at] = PyUnicode_AsUTF8AndSize(PyTuple_GetItem(keywords, at), NULL)))
            return NULL;
    return ll_return(&call, ll_dispatch(&call, &ll_callables[number], &given));
}

/* A function of Python's C interface has no data of its own either. */
#define LL_FUNCTION(number) \
    static PyObject *ll_function_##number(PyObject *self, PyObject *const *values, Py_ssize_t count, \
                                          PyObject *keywords) \
    { \
        return ll_enter(self, values, count, keywords, number); \
    }
LL_CALLABLES(LL_FUNCTION)
#define LL_DEFINITION(number) \
    {NULL, (PyCFunction)(void (*)(void))ll_function_##number, METH_FASTCALL | METH_KEYWORDS, NULL},
static PyMethodDef ll_definitions[] = {LL_CALLABLES(LL_DEFINITION){0}};

/* Runs the statements that follow, up to LL_END, as a call that gives nothing. */
#define LL_BEGIN \
    ll_call state, *call = &state; \
    ll_start(call, NULL, NULL); \
    if (sigsetjmp(call->jump, 0) == 0) {
#define LL_END \
    } \
    return ll_finish(call), ll_return(call, NULL)

static PyObject *ll_python_routine(PyObject *number, PyObject *keywords)
{
    ll_call call;
    PyObject *name, *value;
    ll_value values[256];
    const char *names[256];
    ll_values given = {values, names, 0, 0};
    for (Py_ssize_t at = 0; PyDict_Next(keywords, &at, &name, &value); given.count++)
        names[given.count] = PyUnicode_AsUTF8AndSize(name, NULL), values[given.count] = value;
    const ll_specific only = {(int)PyLong_AsLong(number), false};
    return ll_return(
        &call, ll_dispatch(&call, &(ll_callable){ll_routines[only.routine].name, "", &only, 1, true, false}, &given));
}

static ll_value ll_host_each(ll_call *call, const ll_routine *routine)
{
    static PyMethodDef definition = {"scalar", ll_python_routine, METH_O, NULL};
    PyObject *given = ll_hold(call, PyDict_New()), *updated = ll_hold(call, PyList_New(0));
    for (int at = 0; at < routine->signature.count; at++) {
        const ll_parameter *it = &routine->signature.parameters[at];
        if (call->arguments[at].given)
            PyDict_SetItemString(given, it->name, call->arguments[at].given);
        if (it->flags & LL_RETURNED)
            PyList_Append(updated, ll_hold(call, PyUnicode_FromString(it->name)));
    }
    PyObject *scalar =
        ll_hold(call, PyCFunction_NewEx(&definition, ll_hold(call, PyLong_FromSsize_t(routine - ll_routines)), NULL));
    return LL_HELP("_each", "OOOi", scalar, given, updated, routine->signature.has_result);
}

static PyObject *ll_python_free(PyObject *self, PyObject *nothing)
{
    (void)nothing;
    LL_BEGIN
    ll_free_object(call, ll_host_object(self));
    LL_END;
}

static PyObject *ll_python_create(PyObject *self, PyObject *class)
{
    const int number = (int)PyLong_AsLong(class);
    LL_BEGIN
    ll_free_object(call, ll_host_object(self));
    ll_attach(ll_host_object(self), number, ll_create(call, number), false);
    LL_END;
}

static void ll_share_shelves(ll_call *call, PyObject *to, PyObject *from)
{
    ll_host_object(to)->keeps |= ll_host_object(from)->keeps;
    for (int shelf = 0; shelf < LL_SHELVES; shelf++)
        if (((ll_python_object *)from)->shelves[shelf]
            && PyDict_Update(ll_shelf(call, to, shelf), ll_shelf(call, from, shelf)) != 0)
            ll_fail_as_raised(call);
}

/* Takes the object that a constructor made. */
static PyObject *ll_python_adopt(PyObject *self, PyObject *made)
{
    LL_BEGIN
    ll_object *own = ll_host_object(self), *other = ll_need_object(call, "the result", -1, made);
    ll_free_object(call, own);
    ll_attach(own, other->class, other->handle, other->is_borrowed), own->holder = other->holder;
    ll_attach(other, other->class, NULL, false);
    ll_share_shelves(call, self, made);
    LL_END;
}

static PyObject *ll_python_copy(PyObject *self, PyObject *from)
{
    LL_BEGIN
    const ll_object *other = ll_need_object(call, "self", -1, from);
    ll_attach(ll_host_object(self), other->class, ll_copy_handle(call, other), false);
    ll_share(call, self, from);
    LL_END;
}

static PyObject *ll_python_extend(PyObject *self, PyObject *arguments)
{
    int class;
    PyObject *functions, *copied;
    if (!PyArg_ParseTuple(arguments, "iO!O", &class, &PyList_Type, &functions, &copied))
        return NULL;
    LL_BEGIN
    const ll_object *own = ll_host_object(self), *original = ll_host_object(copied);
    if (own->handle && (own->class != class || own->is_borrowed))
        ll_fail(call, LL_TYPE_ERROR, "this constructor does not give a new %s, so its methods cannot be overridden",
                ll_classes[class].name);
    ll_extend(call, self, class, functions, original && original->extension ? original : NULL);
    LL_END;
}

static PyObject *ll_python_address(PyObject *self, PyObject *nothing)
{
    const ll_object *object = ll_host_object(self);
    return (void)nothing, PyLong_FromVoidPtr(object->pin.is_gone ? NULL : object->handle);
}

static void ll_finalize_object(PyObject *self)
{
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyObject *done = ll_python_free(self, NULL);
    done ? Py_DECREF(done) : PyErr_WriteUnraisable(NULL);
    PyErr_Restore(type, error, traceback);
}

static int ll_traverse_object(PyObject *self, visitproc visit, void *arg)
{
    Py_VISIT(Py_TYPE(self));
    for (int shelf = 0; shelf < LL_SHELVES; shelf++)
        Py_VISIT(((ll_python_object *)self)->shelves[shelf]);
    return 0;
}

static int ll_clear_object(PyObject *self)
{
    ll_clear_pin(&ll_host_object(self)->pin), ll_host_object(self)->holder = NULL;
    for (int shelf = 0; shelf < LL_SHELVES; shelf++)
        Py_CLEAR(((ll_python_object *)self)->shelves[shelf]);
    return 0;
}

static int ll_traverse_lease(PyObject *self, visitproc visit, void *arg)
{
    Py_VISIT((PyObject *)((ll_python_lease *)self)->lease.callable);
    Py_VISIT((PyObject *)((ll_python_lease *)self)->lease.self);
    return 0;
}

static int ll_clear_lease(PyObject *self)
{
    ll_lease *lease = &((ll_python_lease *)self)->lease;
    PyObject *callable = lease->callable, *object = lease->self;
    ll_end_lease(lease), lease->callable = lease->self = NULL;
    Py_XDECREF(callable);
    Py_XDECREF(object);
    return 0;
}

static void ll_deallocate(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    if (type == ll_memory_type) {
        ll_python_memory *memory = (ll_python_memory *)self;
        ll_clear_pin(&memory->pin), ll_free_given(memory->owned);
        Py_XDECREF(memory->holders);
    } else {
        PyObject_GC_UnTrack(self);
        type == ll_lease_type ? ll_clear_lease(self) : ll_clear_object(self);
    }
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF((PyObject *)type);
}

static PyObject *ll_python_load(PyObject *module, PyObject *arguments)
{
    PyObject *path, *helpers, *numpy;
    if (!PyArg_ParseTuple(arguments, "O!O!O", &PyBytes_Type, &path, &PyDict_Type, &helpers, &numpy)
        || !(ll_numpy = PyCapsule_GetPointer(numpy, NULL)))
        return (void)module, NULL;
    Py_INCREF(ll_helpers = helpers);
    ll_ndarray = ll_numpy[LL_NUMPY_TYPE];
    const char *fault = ll_load(PyBytes_AsString(path), ll_interpreter = dlsym(RTLD_DEFAULT, "PyOS_setsig"));
    return fault ? PyErr_Format(PyExc_ImportError, "%s", fault) : Py_BuildValue("");
}

/* Gives a function in the module of a name, or a method of a class. */
static PyObject *ll_python_callable(PyObject *module, PyObject *arguments)
{
    int number;
    PyObject *home;
    if (!PyArg_ParseTuple(arguments, "iO", &number, &home))
        return NULL;
    const char *name = ll_callables[number].name, *dot = strrchr(name, '.');
    PyMethodDef *definition = &ll_definitions[number];
    definition->ml_name = dot ? dot + 1 : name, definition->ml_doc = ll_callables[number].help;
    return PyType_Check(home) ? PyDescr_NewMethod((PyTypeObject *)home, definition)
                              : PyCFunction_NewEx(definition, module, home);
}

static PyObject *ll_python_register(PyObject *module, PyObject *arguments)
{
    int number;
    PyObject *class;
    if (!PyArg_ParseTuple(arguments, "iO", &number, &class))
        return (void)module, NULL;
    Py_INCREF(ll_python_classes[number] = class);
    Py_RETURN_NONE;
}

static PyTypeObject *ll_new_type(const char *name, size_t size, unsigned flags, PyType_Slot *slots)
{
    return (PyTypeObject *)PyType_FromSpec(&(PyType_Spec){name, (int)size, 0, Py_TPFLAGS_DEFAULT | flags, slots});
}

PyMODINIT_FUNC LL_INIT(void)
{
    static PyMethodDef functions[] =
        {
            {"load", ll_python_load, METH_VARARGS, NULL},
            {"callable", ll_python_callable, METH_VARARGS, NULL},
            {"register", ll_python_register, METH_VARARGS, NULL},
            {0},
        },
                       methods[] = {
                           {"_free", ll_python_free, METH_NOARGS, NULL},
                           {"_create", ll_python_create, METH_O, NULL},
                           {"_adopt", ll_python_adopt, METH_O, NULL},
                           {"_copy", ll_python_copy, METH_O, NULL},
                           {"_extend", ll_python_extend, METH_VARARGS, NULL},
                           {"_address", ll_python_address, METH_NOARGS, NULL},
                           {0},
                       };
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_" LL_NAME, NULL, -1, functions, NULL, NULL, NULL, NULL};
    ll_object_type =
        ll_new_type("_" LL_NAME ".Object", sizeof(ll_python_object), Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
                    (PyType_Slot[]){
                        {Py_tp_new, PyType_GenericNew},
                        {Py_tp_finalize, ll_finalize_object},
                        {Py_tp_dealloc, ll_deallocate},
                        {Py_tp_traverse, ll_traverse_object},
                        {Py_tp_clear, ll_clear_object},
                        {Py_tp_methods, methods},
                        {0},
                    });
    ll_lease_type = ll_new_type("_" LL_NAME ".Callback", sizeof(ll_python_lease),
                                Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                                (PyType_Slot[]){
                                    {Py_tp_dealloc, ll_deallocate},
                                    {Py_tp_traverse, ll_traverse_lease},
                                    {Py_tp_clear, ll_clear_lease},
                                    {0},
                                });
    ll_memory_type = ll_new_type("_" LL_NAME ".Memory", sizeof(ll_python_memory), Py_TPFLAGS_DISALLOW_INSTANTIATION,
                                 (PyType_Slot[]){
                                     {Py_tp_dealloc, ll_deallocate},
                                     {0},
                                 });
    PyObject *module = ll_object_type && ll_lease_type && ll_memory_type ? PyModule_Create(&definition) : NULL;
    if (module
        && (PyModule_AddObjectRef(module, "Object", (PyObject *)ll_object_type) != 0
            || PyModule_AddStringConstant(module, "stamp", LL_STAMP) != 0))
        Py_CLEAR(module);
    return module;
}
