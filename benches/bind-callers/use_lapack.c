#include <assert.h>
#include <complex.h>
#include <math.h>

#include "lapack.h"

static int is_negative(double *real, double *imaginary)
{
    (void)imaginary;
    return *real < 0;
}

int main(void)
{
    int one = 1, two = 2, room = 100, info, pivots[2], count, flags[2];
    double a[] = {2, 1, 1, 3}, b[] = {3, 5}, work[100], w[2], wi[2], vs[4];
    dgesv_(&two, &one, a, &two, pivots, b, &two, &info);
    assert(info == 0 && fabs(b[0] - 0.8) < 1e-14 && fabs(b[1] - 1.4) < 1e-14);

    dsyev_("N", "U", &two, (double[]){2, 1, 1, 2}, &two, w, work, &room, &info, 1, 1);
    assert(info == 0 && fabs(w[0] - 1) < 1e-14 && fabs(w[1] - 3) < 1e-14);

    dgees_("V", "S", is_negative, &two, (double[]){1, 0, 5, -2}, &two, &count, w, wi, vs, &two, work, &room, flags,
           &info, 1, 1);
    assert(info == 0 && count == 1 && fabs(w[0] + 2) < 1e-14);

    double complex z[] = {1 + 2 * I, 3 - I};
    assert(zdotu_(&two, z, &one, z, &one) == 5 - 2 * I);
    assert(snrm2_(&two, (float[]){3, 4}, &one) == 5);

    char letter;
    chla_transtype_(&letter, 1, &(int){112});
    assert(letter == 'T');
}
