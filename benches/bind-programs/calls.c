/* The generated shim beside peer.f90. They take turns, and the best round of each counts. */
#include <stdio.h>
#include <time.h>

#include "bench.h"

double peer_ends(const CFI_cdesc_t *x);
double peer_scaled(double x, const double *by);
char *peer_label(const char *text, size_t length);
void *peer_create(void);
void peer_add(void *counter, double x);

enum { ROUNDS = 300, CALLS = 50000 };

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

#define TIME(best, call) do { \
    const double start = now(); \
    for (int i = 0; i < CALLS; i++) \
        call; \
    const double each = (now() - start) / CALLS; \
    best = each < best ? each : best; \
} while (0)

#define COMPARE(title, generated, peer) do { \
    double ours = 1e9, theirs = 1e9; \
    for (int round = 0; round < ROUNDS; round++) { \
        TIME(ours, generated); \
        TIME(theirs, peer); \
    } \
    printf("%-24s shim %6.2f ns  bind(c) %6.2f ns  ratio %.2f\n", title, ours, theirs, ours / theirs); \
} while (0)

int main(void)
{
    double x[4] = {1, 2, 3, 4};
    const CFI_cdesc_t *described = linklens_vector(x, 4);
    kernels_counter *counter = kernels_counter_create();
    void *peer = peer_create();
    COMPARE("assumed-shape array", kernels_ends(described), peer_ends(described));
    COMPARE("optional", kernels_scaled(1, x), peer_scaled(1, x));
    COMPARE("string in and out", free(kernels_label("abcdef", 6, NULL)), free(peer_label("abcdef", 6)));
    COMPARE("type-bound", kernels_counter_add(counter, 1), peer_add(peer, 1));

    double *large = calloc(4000 * 4000, sizeof *large);
    const bool is_in_place = kernels_address(linklens_row_major(large, 4000, 4000)) == (intptr_t)large;
    printf("C: 128 MB %s\n", is_in_place ? "not copied" : "COPIED");
    return !is_in_place;
}
