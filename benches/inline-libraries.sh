#!/bin/bash
# Real libraries, built plainly and through `linklens inline` at -O3: their own tests, and the ratios of the library's
# linked code, of its compile's CPU time, and of a whole program's CPU time. Each time is the best of several by turns.
#
#     benches/inline-libraries.sh FOLDER [gfortran | flang-new-19]...      (LINKLENS names a binary to use)
#
# FOLDER holds the sources of Debian's fortran-cli2, fortran-regex and fortran-shlex, each in a folder of that name.
set -euo pipefail
sources=$(realpath "$1")
shift
cd "$(dirname "$0")/.."
[ -n "${LINKLENS:-}" ] || cargo build --release --locked --quiet
linklens=$(realpath "${LINKLENS:-${CARGO_TARGET_DIR:-target}/release/linklens}")
work=$(mktemp -d)
trap '[ $? = 0 ] || tail "$(ls -t ./*.log | head -1)"; rm -rf "$work"' EXIT
TIMEFORMAT='%3U %3S'

# Runs a function TURNS times for each of the two builds, in that build's folder and with its compiler.
race() {
    local title=$1 turns=$2 step=$3
    for _ in $(seq "$turns"); do
        for build in plain inlined; do
            mkdir -p "$work/$compiler/$library/$build"
            cd "$work/$compiler/$library/$build"
            fc=("$compiler" -O3 -fPIC)
            [ $build = plain ] || fc=("$linklens" inline --quiet -- "${fc[@]}")
            { time $step >"$step.log" 2>&1; } 2>>"$step.times"
        done
    done
    best() { awk '{ print $1 + $2 }' "../$1/$step.times" | sort -g | head -1; }
    show "$title, s" "$(best plain)" "$(best inlined)"
}

show() { awk -v title="$1" -v a="$2" -v b="$3" 'BEGIN { printf "  %-16s %9s %9s %6.2f\n", title, a, b, b / a }'; }
code_bytes() { size -A "$1" | awk '$1 == ".text" { print $2 }'; }

# The sources below a folder, each after those whose modules it uses.
in_order() {
    find "$1" -iname '*.f90' -exec awk '{ $0 = tolower($0); sub(/,.*/, "") }
        $1 == "module" && NF == 2 { print FILENAME, $2 }
        $1 == "use" && NF > 1 { print $2, FILENAME }' {} + | tsort | grep /
}

compile() {
    local count=0 source
    for source in $(in_order "$root/src"); do "${fc[@]}" -c "$source" -o $((count += 1)).o; done
}

program() { "${fc[@]}" "${@:2}" ./lib.a -o "$1"; }

cli2_tests() {
    for test in "$root"/test/*.f90; do
        program "$(basename "$test" .f90)" "$test"
        "./$(basename "$test" .f90)"
    done >output
    cat >load.f90 <<'END'
use M_CLI2
character(:), allocatable :: title
integer :: sizes(3)
do k = 1, 20000
  call set_args('--title "none" --sizes 1,2,3 -x 1.5 --verbose:v F --output:o "a.dat"', &
    string='--title "a long run" --sizes 10,20,30 -o results/first.dat')
  call get_args('title', title)
  call get_args_fixed_size('sizes', sizes)
end do
print *, title, sizes
end
END
    program load load.f90
    ./load >>output
}
cli2_run() { ./load; }

regex_tests() {
    program tests "$root"/test/{test_1,test_2,test_m_regex,tests}.f90
    ln -s "$root/test" test
    ./tests >output
}
regex_run() { ./tests; }

shlex_tests() {
    program tests "$root"/test/shlex_test.f90
    ./tests >output
    cat >load.f90 <<'END'
use shlex_module
do k = 1, 50000
  n = size(split('gfortran -O3 -I"my modules" -DNAME=value -c src/main.f90 -o build/main.o'))
end do
print *, n
end
END
    program load load.f90
    ./load >>output
}
shlex_run() { ./load; }

[ $# -gt 0 ] || set -- gfortran flang-new-19
for compiler; do
    for library in ${LIBRARIES:-cli2 regex shlex}; do
        root=$(echo "$sources"/*"$library"*/)
        echo "== $compiler, $(basename "$root"): plain, inlined, ratio"
        race compile 3 compile
        for build in plain inlined; do
            ar rc "../$build/lib.a" "../$build"/*.o
            ld -shared --unresolved-symbols=ignore-all "../$build"/*.o -o "../$build/lib.so"
        done
        show "code, bytes" "$(code_bytes ../plain/lib.so)" "$(code_bytes ../inlined/lib.so)"
        race "tests" 1 "${library}_tests"
        cmp ../plain/output ../inlined/output
        race "run" 7 "${library}_run"
    done
done
