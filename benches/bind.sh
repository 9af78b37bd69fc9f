#!/bin/bash
# What a call through `linklens bind` costs: from C beside bind(c) wrappers written without it, from
# Python beside f2py, and from R beside .Fortran. It fails if a large array is copied.
#
#     benches/bind.sh [gfortran | flang-new-19]...      (LINKLENS names a binary to use)
set -euo pipefail
cd "$(dirname "$0")/.."
if [ -z "${LINKLENS:-}" ]; then
    scripts/install-packages flang-19 g++ gfortran python3-dev python3-numpy python3-setuptools r-base-dev
    cargo build --release --locked --quiet
fi
linklens=$(realpath "${LINKLENS:-${CARGO_TARGET_DIR:-target}/release/linklens}")
programs=$PWD/benches/bind-programs
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

/usr/bin/python3 -m numpy.f2py -c -m by_f2py "$programs/plain.f90" >f2py.log 2>&1 || { cat f2py.log; exit 1; }

[ $# -gt 0 ] || set -- gfortran flang-new-19
for compiler; do
    echo "== $compiler"
    mkdir "$compiler"
    # The peer goes into the same library, so that both are called in the same way.
    (cd "$compiler" && "$compiler" -O2 -fPIC -w -c "$programs/kernels.f90" "$programs/peer.f90")
    "$linklens" bind --name bench -o "$compiler" --build "$programs"/{kernels,plain}.f90 "$compiler/peer.o" -- "$compiler" -O2 >/dev/null
    link=(-O2 -I"$compiler" -L"$compiler" -lbench "-Wl,-rpath,$work/$compiler")
    cc "$programs/calls.c" "${link[@]}" -o calls
    ./calls
    c++ -std=c++17 "$programs/large.cpp" "${link[@]}" -o large
    ./large
    PYTHONPATH=$compiler:. /usr/bin/python3 -B "$programs/calls.py"
done

"$linklens" bind --name bench -o r --r-package "$programs/plain.f90" -- gfortran >/dev/null
R CMD INSTALL -l r r/r/bench >r.log 2>&1 || { cat r.log; exit 1; }
gfortran -O2 -fPIC -shared "$programs/plain.f90" -o plain.so
R_LIBS=r Rscript "$programs/calls.R" "$work/plain.so"
