#ifndef LINKLENS_DESCRIPTORS_1
#define LINKLENS_DESCRIPTORS_1

/* Room for a descriptor of any rank. */
typedef struct {
    CFI_CDESC_T(CFI_MAX_RANK) room;
} linklens_array;

/* Describes an array without copying it. The type is a CFI_type_ code. Strides count elements; without them the
   first index runs fastest, as in Fortran. */
LINKLENS_STATIC inline CFI_cdesc_t *linklens_describe(linklens_array *storage, const void *data, int type,
                                                      size_t element_size, int rank, const CFI_index_t *extents,
                                                      const CFI_index_t *strides)
{
    CFI_cdesc_t *array = (CFI_cdesc_t *)(void *)storage;
    CFI_dim_t *dimensions = array->dim;
    CFI_index_t step = 1;
    int at;
    memset((void *)storage, 0, (size_t)((char *)dimensions - (char *)storage));
    /* An empty array needs an address too, or it would count as absent. */
    array->base_addr = data ? (void *)(uintptr_t)data : (void *)storage;
    array->elem_len = element_size;
    array->version = CFI_VERSION;
    array->rank = (CFI_rank_t)rank;
    array->type = (CFI_type_t)type;
    array->attribute = CFI_attribute_other;
    for (at = 0; at < rank; at++) {
        dimensions[at].lower_bound = 0;
        dimensions[at].extent = extents ? extents[at] : 0;
        dimensions[at].sm = (strides ? strides[at] : step) * (CFI_index_t)element_size;
        step *= dimensions[at].extent;
    }
    return array;
}

/* An allocatable or a pointer with nothing in it yet, for Fortran to fill. The attribute is a CFI_attribute_ code. */
LINKLENS_STATIC inline CFI_cdesc_t *linklens_empty(linklens_array *storage, int attribute, int type,
                                                   size_t element_size, int rank)
{
    CFI_cdesc_t *array = linklens_describe(storage, NULL, type, element_size, rank, NULL, NULL);
    array->base_addr = NULL;
    array->attribute = (CFI_attribute_t)attribute;
    return array;
}

/* Frees the elements of an allocatable. */
LINKLENS_STATIC inline void linklens_deallocate(CFI_cdesc_t *array)
{
    free(array->base_addr);
    array->base_addr = NULL;
}

LINKLENS_STATIC __attribute__((noreturn, cold)) void linklens_refuse(const char *argument)
{
    fprintf(stderr, "the descriptor does not fit %s\n", argument);
    abort();
}

/* Ends the program if Fortran would misread a descriptor. The family is r for reals, c for complex numbers, and i for
   all else. A size of 0, or a negative rank or attribute, stands for any. */
LINKLENS_STATIC inline void linklens_check(const CFI_cdesc_t *array, bool is_optional, char family, size_t size,
                                           int rank, int attribute, const char *argument)
{
    const int type = array ? array->type : 0;
    const bool is_real =
        type == CFI_type_float || type == CFI_type_double || type == CFI_type_long_double || type == CFI_type_float128;
    const bool is_complex = type == CFI_type_float_Complex || type == CFI_type_double_Complex
                            || type == CFI_type_long_double_Complex || type == CFI_type_float128_Complex;
    const bool is_of_family = type == CFI_type_other || family == (is_real ? 'r' : is_complex ? 'c' : 'i');
    if (!array ? !is_optional
               : (size && (array->elem_len != size || !is_of_family)) || (rank >= 0 && array->rank != rank)
                     || (attribute >= 0 && array->attribute != attribute))
        linklens_refuse(argument);
}

#ifndef __cplusplus
/* These give descriptors that last to the end of the enclosing block. */
#define LINKLENS_TYPE_OF(pointer) \
    (__extension__ _Generic(*(pointer), \
         int8_t: CFI_type_int8_t, \
         int16_t: CFI_type_int16_t, \
         int: CFI_type_int32_t, \
         long: CFI_type_long, \
         long long: CFI_type_int64_t, \
         float: CFI_type_float, \
         double: CFI_type_double, \
         long double: CFI_type_long_double, \
         float _Complex: CFI_type_float_Complex, \
         double _Complex: CFI_type_double_Complex, \
         long double _Complex: CFI_type_long_double_Complex, \
         bool: CFI_type_Bool, \
         char: CFI_type_char, \
         void *: CFI_type_cptr))
#define LINKLENS_ROOM (&(linklens_array){.room.base_addr = NULL})
#define LINKLENS_DESCRIBE(data, rank, extents, strides) \
    linklens_describe(LINKLENS_ROOM, (data), LINKLENS_TYPE_OF(data), sizeof *(data), rank, extents, strides)
#define LINKLENS_INDICES(...) ((const CFI_index_t[]){__VA_ARGS__})
#define linklens_vector(data, count) LINKLENS_DESCRIBE(data, 1, LINKLENS_INDICES(count), NULL)
#define linklens_strided(data, count, stride) \
    LINKLENS_DESCRIBE(data, 1, LINKLENS_INDICES(count), LINKLENS_INDICES(stride))
#define linklens_column_major(data, rows, columns) LINKLENS_DESCRIBE(data, 2, LINKLENS_INDICES(rows, columns), NULL)
#define linklens_row_major(data, rows, columns) \
    LINKLENS_DESCRIBE(data, 2, LINKLENS_INDICES(rows, columns), LINKLENS_INDICES(columns, 1))
#define linklens_allocatable(type, rank) \
    linklens_empty(LINKLENS_ROOM, CFI_attribute_allocatable, LINKLENS_TYPE_OF((type *)0), sizeof(type), rank)
#define linklens_pointer(type, rank) \
    linklens_empty(LINKLENS_ROOM, CFI_attribute_pointer, LINKLENS_TYPE_OF((type *)0), sizeof(type), rank)
#endif

#endif
