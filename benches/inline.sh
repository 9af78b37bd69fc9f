#!/bin/bash
# What `linklens inline` gains: Classic Flang's saved IR against the mock runtime, and the other
# compilers against their real ones. Callers are compiled apart. Rivals share one process and take turns.
#
#     benches/inline.sh [gfortran | flang-new-19 | flang-22 | classic]...      (LINKLENS names a binary to use)
set -euo pipefail
cd "$(dirname "$0")/.."
if [ -z "${LINKLENS:-}" ]; then
    scripts/install-packages clang-19 flang-19 flang-22 gfortran
    cargo build --release --locked --quiet
fi
linklens=$(realpath "${LINKLENS:-${CARGO_TARGET_DIR:-target}/release/linklens}")
programs=$PWD/benches/inline-programs
saved=$PWD/tests/inline/classic
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Gives the functions of an object a prefix, so that rivals can be linked together.
rename() {
    nm --defined-only --extern-only "$2" | awk -v prefix="$1" '$2 == "T" { print $3, prefix $3 }' >names
    objcopy --redefine-syms names "$2"
}

code_bytes() { size -A "$@" | awk '$1 ~ /^\.text/ { sum += $2 } END { print sum }'; }

classic() {
    for name in bench lengths overlap edges control intrinsics; do
        clang-19 -O3 -w -c "$saved/opaque/$name.ll" -o "plain-$name.o"
        "$linklens" inline --quiet "$saved/opaque/$name.ll" -o inlined.ll
        clang-19 -O3 -w -c inlined.ll -o "inlined-$name.o"
        rename inlined_ "inlined-$name.o"
    done
    gfortran -O3 -c "$saved/src/bench.f90" -o gfortran.o
    rename gfortran_ gfortran.o
    clang-19 -O3 -c "$programs/byte_loop.c" "$saved/runtime.c"
    clang-19 -O3 -fno-vectorize -fno-slp-vectorize -c "$programs/byte_loop.c" -o scalar_loop.o
    rename scalar_ scalar_loop.o
    clang-19 -O2 "$programs/classic.c" plain-*.o inlined-*.o gfortran.o ./*_loop.o runtime.o -lgfortran -o classic
    ./classic
    echo "bytes of code: bench.f90 $(code_bytes plain-bench.o) -> $(code_bytes inlined-bench.o)," \
        "six fixtures $(code_bytes plain-*.o) -> $(code_bytes inlined-*.o)"
}

statements() {
    # Where a function starts in a cache line can change its time by a third.
    local flags=(-O3 -mllvm -align-all-functions=6)
    [[ $1 = *flang* ]] || flags=(-O3 -falign-functions=64)
    "$1" "${flags[@]}" -c "$programs/statements.f90" -o plain.o
    "$linklens" inline --quiet -- "$1" "${flags[@]}" -c "$programs/statements.f90" -o inlined.o
    rename inlined_ inlined.o
    clang-19 -O2 -falign-loops=64 -c "$programs/statements.c"
    "$1" statements.o plain.o inlined.o -o statements
    ./statements
    echo "bytes of code: $(code_bytes plain.o) -> $(code_bytes inlined.o)"
}

[ $# -gt 0 ] || set -- gfortran flang-new-19 flang-22 classic
for part; do
    echo "== $part"
    if [ "$part" = classic ]; then classic; else statements "$part"; fi
done
