#!/bin/bash
# Packs real libraries as wheels, removes their sources and build folders, and installs each wheel in a fresh virtual
# environment. The callers in bind-callers/ check the numbers. auditwheel must agree with each tag, and stubtest with
# the stubs. A library with a caller in R is installed there too, and must pass R CMD check.
#
#     benches/bind-packages.sh FOLDER [LIBRARY...]
#
# FOLDER has Debian's archives, from `apt-get source lapack libmbd mctc-lib minpack oakleaf` (Debian 13 has them all).
# LINKLENS names a binary to use, and USER_PYTHON the Python that installs the wheels.
set -euo pipefail
sources=$(realpath "${1:?name the folder that holds the sources}")
shift
cd "$(dirname "$0")/.."
scripts/install-packages gfortran liblapack-dev python3-dev python3-venv r-base-dev
[ -n "${LINKLENS:-}" ] || cargo build --release --locked --quiet
linklens=$(realpath "${LINKLENS:-${CARGO_TARGET_DIR:-target}/release/linklens}")
callers=$PWD/benches/bind-callers
mypy=$(grep '^mypy==' scripts/python-linters.txt)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# shellcheck disable=SC2086 # a pattern
unpack() { tar xf "$sources"/$1 --strip-components=1 "${@:2}"; }

# Each library sets the arguments of `bind`.
lapack() {
    unpack 'lapack_*.orig.tar.gz'
    arguments=(BLAS/SRC/*.f* SRC/*.[fF] SRC/*.[fF]90 SRC/DEPRECATED/*.f)
    arguments+=(INSTALL/{{s,d}lamch,{s,d}roundup_lwork,ilaver,{second,dsecnd}_INT_CPU_TIME}.f -- -O0)
}
mbd() {
    unpack 'libmbd_*.orig.tar.gz'
    sed 's/@PROJECT_VERSION_SUFFIX@//; s/@[A-Z_]*@/0/' src/mbd_version.f90.in >src/mbd_version.f90
    rm src/mbd_{blacs,scalapack}.f90 src/mbd_{mpi,elsi}.F90
    arguments=(--r-package src -- -llapack -lblas)
}
# An fpm project, without its one optional dependency.
mctc() {
    unpack 'mctc-lib_*.orig.tar.gz'
    sed -i '/^json-fortran/d' fpm.toml
    arguments=(. -- -DWITH_JSON=0)
}
oakleaf() {
    unpack 'oakleaf_*.orig.tar.gz'
    mkdir minpack && unpack 'minpack_*.orig.tar.gz' -C minpack
    arguments=(src minpack/*.f -- -cpp -DHAVE_REAL128)
}

for library in ${*:-mctc oakleaf mbd lapack}; do
    mkdir -p "$work/$library/build" && cd "$work/$library/build"
    $library
    "$linklens" bind --name "$library" -o out --wheel "${arguments[@]}" | sed -n "1s/^/$library: /p"
    mv out/dist/*.whl ..
    [ ! -d out/r ] || mv out/r/* ..
    cd .. && rm -r build
    "${USER_PYTHON:-/usr/bin/python3}" -m venv fresh
    fresh/bin/pip install --quiet ./*.whl
    LD_DEBUG=libs fresh/bin/python -c "import $library" 2>&1 | grep 'calling init' >loaded
    if grep -v "$PWD/fresh" loaded | grep -E 'gfortran|quadmath|blas|lapack'; then exit 1; fi
    fresh/bin/python -B "$callers/use_$library.py"
    fresh/bin/pip install --quiet auditwheel "$mypy"
    tag=$(echo ./*.whl | sed 's/.*-abi3-//; s/\.whl//')
    fresh/bin/auditwheel show ./*.whl | tr '\n' ' ' | grep "consistent with the following platform tag: \"$tag\"" >/dev/null ||
        { fresh/bin/auditwheel show ./*.whl && exit 1; }
    fresh/bin/python -m mypy.stubtest "$library" >stubtest.log || { cat stubtest.log && exit 1; }
    echo "$library: known answers from the wheel ($(du -h ./*.whl | cut -f1)); auditwheel agrees with $tag; stubtest passes"
    [ -f "$callers/use_$library.R" ] || continue
    R CMD build "$library" >/dev/null
    R CMD check --no-manual "$library"_*.tar.gz >check.log 2>&1 || true
    if grep -qE '^Status: .*(ERROR|WARNING)' check.log; then cat check.log && exit 1; fi
    R_LIBS=$library.Rcheck Rscript "$callers/use_$library.R"
    echo "$library: known answers from R; R CMD check says $(grep '^Status' check.log)"
    grep '^\* .* NOTE$' check.log || true
done
