#include <assert.h>
#include <math.h>

#include "healpix_f90.h"

int main(void)
{
    int nside = 16, pixels[100], count;
    int64_t pixel;
    assert(pix_tools_nside2npix(&nside) == 12 * 16 * 16);
    pix_tools_ang2pix_ring_8(nside, healpix_types_pi, 0, &pixel);
    assert(pixel == 12 * 16 * 16 - 4);

    /* The first two rings around the pole. */
    pix_tools_query_disc(nside, linklens_vector(((double[]){0, 0, 1}), 3), 0.12, linklens_vector(pixels, 100), &count,
                         NULL, NULL);
    assert(count == 4 + 8 && pixels[11] == 11);

    double samples[] = {5, 100, 1, 100, 3};
    assert(statistics_median_d(linklens_strided(samples, 3, 2), NULL, NULL) == 3);
}
