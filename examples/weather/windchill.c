#include <stdio.h>

double wind_chill(double celsius, double km_per_hour);

int main(void) { printf("%.1f\n", wind_chill(-5, 20)); }
