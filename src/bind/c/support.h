#ifndef LINKLENS_BASICS_1
#define LINKLENS_BASICS_1

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
#include <complex>
typedef std::complex<float> linklens_complex_float;
typedef std::complex<double> linklens_complex_double;
typedef std::complex<long double> linklens_complex_long_double;
#else
typedef float _Complex linklens_complex_float;
typedef double _Complex linklens_complex_double;
typedef long double _Complex linklens_complex_long_double;
#endif
#ifdef __SIZEOF_INT128__
__extension__ typedef __int128 linklens_int128;
#endif
#ifdef __SIZEOF_FLOAT128__
__extension__ typedef __float128 linklens_quad;
typedef struct {
    linklens_quad re, im;
} linklens_complex_quad;
#endif

/* A procedure whose arguments are not known. Cast your function to it. */
typedef void (*linklens_function)(void);

/* A value for a class(*) argument: its address, and the length if it is text. A logical is an int, a pointer is
   the address of a void *, and an object is the handle itself. */
typedef struct {
    int tag;
    void *data;
    size_t length;
} linklens_any;
enum {
    LINKLENS_OTHER,
    LINKLENS_INT32,
    LINKLENS_INT64,
    LINKLENS_FLOAT,
    LINKLENS_DOUBLE,
    LINKLENS_COMPLEX_FLOAT,
    LINKLENS_COMPLEX_DOUBLE,
    LINKLENS_LOGICAL,
    LINKLENS_TEXT,
    LINKLENS_POINTER,
    LINKLENS_OBJECT
};

/* The same for a contiguous array of class(*). */
typedef struct {
    int tag;
    void *data;
    size_t length, extents[7];
} linklens_any_array;

#define LINKLENS_STATIC static __attribute__((unused))

/* The length of a Fortran string without the blanks that fill it. */
LINKLENS_STATIC inline size_t linklens_trimmed(const char *text, size_t length)
{
    while (length > 0 && text[length - 1] == ' ')
        length--;
    return length;
}

#endif
