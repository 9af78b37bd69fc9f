#include <cassert>
#include <cmath>

#include "healpix_f90.hpp"

using namespace healpix_f90;

int main()
{
    std::vector<double> map(48);
    for (int i = 0; i < 48; i++)
        map[i] = i;
    pix_tools::convert_ring2nest(2, map);
    assert(map[0] == 13 && map[1] == 5 && map[2] == 4 && map[3] == 0);

    statistics::tstats found;
    statistics::compute_statistics(map, found);
    assert(found.average() == 23.5 && found.maxd() == 47 && found.ntot() == 48);
    assert(misc_utils::strupcase("sphere") == "SPHERE");
}
