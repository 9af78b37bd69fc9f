#include <assert.h>
#include <math.h>

#include "minpack.h"

static void rosenbrock(int *n, double *x, double *f, int *flag)
{
    assert(*n == 2 && *flag > 0);
    f[0] = 10 * (x[1] - x[0] * x[0]);
    f[1] = 1 - x[0];
}

int main(void)
{
    int n = 2, room = 100, info;
    double x[] = {-1.2, 1}, f[2], tolerance = 1e-10, work[100];
    hybrd1_(rosenbrock, &n, x, f, &tolerance, &info, work, &room);
    assert(info == 1 && fabs(x[0] - 1) < 1e-8 && fabs(x[1] - 1) < 1e-8);
    assert(enorm_(&n, (double[]){3, 4}) == 5);
}
