#include <cassert>
#include <cmath>

#include "lapack.hpp"

int main()
{
    std::vector<double> a{2, 1, 1, 3}, b{3, 5}, product(4), w(2), wi(2), vs(4), work(100);
    std::vector<int> pivots(2), flags(2);
    int info = -1, count = 0;
    lapack::dgemm("T", "N", 2, 2, 2, 1.0, a, 2, a, 2, 0.0, product, 2);
    assert((product == std::vector<double>{5, 5, 5, 10}));

    lapack::dgesv(2, 1, a, 2, pivots, b, 2, info);
    assert(info == 0 && std::abs(b[0] - 0.8) < 1e-14 && std::abs(b[1] - 1.4) < 1e-14);

    a = {1, 0, 5, -2};
    const auto is_negative = [](double real, double) { return real < 0; };
    lapack::dgees("V", "S", is_negative, 2, a, 2, count, w, wi, vs, 2, work, 100, flags, info);
    assert(info == 0 && count == 1 && std::abs(w[0] + 2) < 1e-14);

    std::vector<std::complex<float>> z{{1, 2}, {3, -1}};
    assert(lapack::cdotu(2, z, 1, z, 1) == std::complex<float>(5, -2));
    assert(lapack::chla_transtype(112) == "T" && lapack::lsame("a", "A"));
}
