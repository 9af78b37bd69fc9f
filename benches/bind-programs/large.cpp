#include <cstdio>

#include "bench.hpp"

int main()
{
    std::vector<double> large(4000 * 4000);
    const linklens::view<double, 2> strided(large.data(), {2000, 4000}, {8000, 1});
    const bool is_in_place = bench::kernels::address(strided) == reinterpret_cast<intptr_t>(large.data());
    std::printf("C++: 128 MB, strided, %s\n", is_in_place ? "not copied" : "COPIED");
    return !is_in_place;
}
