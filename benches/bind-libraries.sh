#!/bin/bash
# Binds real libraries, compiles their headers strictly, and calls each from C, C++ and Python.
# The answers are checked by the callers, in bind-callers/. The Python must pass scripts/lint-python.
#
#     benches/bind-libraries.sh FOLDER [LIBRARY...]      after `apt-get source lapack minpack` there
#
# FC names the compiler of the sources, and LINKLENS a binary to use.
set -euo pipefail
sources=$(realpath "${1:?name the folder that holds the sources}")
shift
cd "$(dirname "$0")/.."
scripts/install-packages clang-19 g++ gfortran jq libfckit-dev libhealpix-dev python3-numpy
[ -n "${LINKLENS:-}" ] || cargo build --release --locked --quiet
linklens=$(realpath "${LINKLENS:-${CARGO_TARGET_DIR:-target}/release/linklens}")
callers=$PWD/benches/bind-callers
lint=$PWD/scripts/lint-python
modules=/usr/lib/$(cc -print-multiarch)/fortran/gfortran-mod-15
compiler=${FC:-gfortran}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# shellcheck disable=SC2086 # a pattern
unpack() { tar xf "$sources"/$1 --strip-components=1; }

# Prints the wall time and the processor time of a command.
timed() {
    local TIMEFORMAT='%1R %1U %1S'
    { time "$@" >log 2>&1; } 2>&1 | awk '{ printf "%.1f s (%.1f s of processor time)", $1, $2 + $3 }' ||
        { cat log >&2 && return 1; }
}

compile_all() {
    "$compiler" -O0 -c SRC/la_constants.f90 SRC/la_xisnan.F90
    printf '%s\n' "${files[@]}" | grep -v SRC/la_ | xargs -P "$(nproc)" -n 50 "$compiler" -O0 -c
}

# Each library sets its files and its flags.
lapack() {
    unpack 'lapack_*.orig.tar.gz'
    files=(BLAS/SRC/*.f* SRC/*.[fF] SRC/*.[fF]90 SRC/DEPRECATED/*.f)
    files+=(INSTALL/{{s,d}lamch,{s,d}roundup_lwork,ilaver,{second,dsecnd}_INT_CPU_TIME}.f)
    flags=("$compiler" -O0)
    local binding compiling
    binding=$(timed "$linklens" bind --name lapack -o timed "${files[@]}" -- "$compiler")
    compiling=$(timed compile_all)
    echo "lapack: ${#files[@]} files bound in $binding, compiled at -O0 in $compiling"
}
minpack() {
    unpack 'minpack_*.orig.tar.gz'
    files=(*.f) flags=("$compiler")
}
healpix_f90() { files=("$modules"/healpix/*.mod) flags=(-lhealpix); }
# The package also holds the module files of its own tests, whose code it does not ship.
fckit_f90() { files=("$modules"/fckit_module.mod "$modules"/fckit_*_module.mod "$modules"/fctest.mod) flags=(-lfckit-gfortran); }

strict=(-Wall -Wextra -Wpedantic -Werror)
for library in ${*:-minpack healpix_f90 fckit_f90 lapack}; do
    mkdir "$work/$library" && cd "$work/$library"
    $library
    "$linklens" bind --name "$library" -o out --build "${files[@]}" -- "${flags[@]}" >summary
    read -ra link < <(sed -n 's/^  cc main.c \(.*\) -o main$/\1/p' summary)
    for driver in gcc:c:c11 clang-19:c:c11 g++:cpp:c++17 clang++-19:cpp:c++20; do
        IFS=: read -r program ending standard <<<"$driver"
        "$program" -std="$standard" "${strict[@]}" "$callers/use_$library.$ending" "${link[@]}" -o caller
        ./caller
    done
    PYTHONPATH=out /usr/bin/python3 -B "$callers/use_$library.py"
    "$lint" "out/$library.py"
    "$lint" "out/$library.pyi" "$callers/use_$library.py"
    callable=$(jq '[.bound[] | select(.limit // "" | test("no linked library") | not)] | length' "out/$library.json")
    all=$(jq '.bound + .skipped | length' "out/$library.json")
    echo "$library: $callable of $all procedures; headers and Python clean; known answers from C, C++ and Python"
    grep '^  not ' summary || true
    [ $((100 * callable)) -ge $((95 * all)) ] || { echo "$library: fewer than 95% are bound" >&2 && exit 1; }
done
