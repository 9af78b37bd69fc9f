#include <cassert>
#include <cmath>

#include "minpack.hpp"

int main()
{
    const double heights[] = {1, 3, 2, 5};
    const auto line = [&](int m, int, auto x, auto residuals, int) {
        for (int i = 0; i < m; i++)
            residuals(i) = x(0) + x(1) * i - heights[i];
    };
    std::vector<double> x{0, 0}, residuals(4), work(100);
    std::vector<int> pivots(2);
    int info = 0;
    minpack::lmdif1(line, 4, 2, x, residuals, 1e-10, info, pivots, work, 100);
    assert(info >= 1 && info <= 3 && std::abs(x[0] - 1.1) < 1e-6 && std::abs(x[1] - 1.1) < 1e-6);
}
