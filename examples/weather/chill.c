#include <math.h>

double wind_chill(double celsius, double km_per_hour) {
    double wind = pow(km_per_hour, 0.16);
    return 13.12 + 0.6215 * celsius - 11.37 * wind + 0.3965 * celsius * wind;
}
