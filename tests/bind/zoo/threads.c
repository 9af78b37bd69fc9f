/* For a detector of races: two threads lend callbacks of one interface. */
#include <assert.h>
#include <pthread.h>

#include "zoo.h"

static double count(const CFI_cdesc_t *x)
{
    return (double)x->dim[0].extent;
}

static void *measure(void *nothing)
{
    const double x[2] = {0};
    assert(callbacks_measured(count, linklens_vector(x, 2)) == 2);
    return nothing;
}

int main(void)
{
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, measure, NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}
