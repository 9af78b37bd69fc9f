#include <stdio.h>

double wind_chill(double celsius, double km_per_hour);

int main(void) { puts(wind_chill(2, 30) < 0 ? "wear gloves" : "mild"); }
