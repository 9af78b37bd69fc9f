#include <stdio.h>

/* Written in Fortran: see orbit.f90. */
double sun_distance(double axis, double eccentricity, double mean_anomaly);

int main(void) {
    printf("Mars is %.3f AU from the Sun\n", sun_distance(1.524, 0.0934, 1.0));
}
