#include <cstdio>

#include "shapes.hpp"

namespace geo = shapes::geo;

int main()
{
    std::vector<double> x{1, 2, 3, 6};
    double largest;
    int count;

    std::printf("area %.2f\n", geo::area(2));
    std::printf("mean %.2f\n", geo::mean(x));
    std::printf("mean of every other %.2f\n", geo::mean({x.data(), {2}, {2}}));
    std::printf("hypotenuse %.2f\n", geo::hypotenuse(3, 4));
    geo::scale(4, x, 10, largest);
    std::printf("largest %.2f\n", largest);
    shapes::tally("banana", "a", count);
    std::printf("tally %d\n", count);
    {
        geo::circle wheel;
        wheel.set_radius(0.5);
        wheel.set_name("wheel");
        std::puts(wheel.describe().c_str());
    }
    std::printf("finalised %d\n", geo::finalised());
}
