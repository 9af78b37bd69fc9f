#include <stdio.h>

#include "shapes.h"

int main(void)
{
    double radius = 2, x[] = {1, 2, 3, 6}, factor = 10, largest;
    int n = 4, count;

    printf("area %.2f\n", geo_area(&radius));
    printf("mean %.2f\n", geo_mean(linklens_vector(x, 4), NULL));
    printf("mean of every other %.2f\n", geo_mean(linklens_strided(x, 2, 2), NULL));
    printf("hypotenuse %.2f\n", Hypotenuse(3, 4));
    geo_scale(&n, x, &factor, &largest);
    printf("largest %.2f\n", largest);
    tally_("banana", "a", &count, 6, 1);
    printf("tally %d\n", count);

    geo_circle *wheel = geo_circle_create();
    geo_circle_radius_set(wheel, 0.5);
    geo_shape_name_set(geo_circle_as_shape(wheel), "wheel", 5);
    char *text = geo_shape_describe(geo_circle_as_shape(wheel), NULL);
    puts(text);
    free(text);
    geo_circle_destroy(wheel);
    printf("finalised %d\n", geo_finalised_get());
}
