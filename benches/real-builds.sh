#!/bin/bash
# Builds three real projects plainly and under `linklens run`, and compares what they made. Then it
# breaks each, and requires the summary to name the fault, and its patch to fix the build.
#
#     benches/real-builds.sh FOLDER [PROJECT...]      after `apt-get source lapack lua5.4 xz-utils` there
set -Eeuo pipefail
sources=$(realpath "${1:?name the folder that holds the sources}")
shift
cd "$(dirname "$0")/.."
scripts/install-packages automake autopoint cmake gfortran jq libtool make
[ -n "${LINKLENS:-}" ] || cargo build --release --locked --quiet
linklens=$(realpath "${LINKLENS:-${CARGO_TARGET_DIR:-target}/release/linklens}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'tail -20 "$work/log"; echo "$project: line $LINENO failed"' ERR
export MAKEFLAGS=-j$(nproc)

# Each project has its build, a fault, and the cause that must be found.
lua() {
    unpack=lua5.4_*.orig.tar.gz
    build='make linux MYCFLAGS=-g'
    fault="sed -i 's/^LIBS= -lm/LIBS= \$(LDLIBS)/' src/Makefile && rm src/lua src/luac"
    cause=missing-library
}
xz() {
    unpack=xz-utils_*.orig.tar.xz
    build='autoreconf -fi && ./configure --disable-nls --disable-doc && make'
    rebuild=make
    fault="sed -i 's,^xzdec_LDADD = .*,xzdec_LDADD =,' src/xzdec/Makefile.am && rm src/xzdec/{xzdec,lzmadec}"
    cause=missing-library
}
lapack() {
    unpack=lapack_*.orig.tar.gz
    build='cmake -B b -DCMAKE_BUILD_TYPE=Debug -DCBLAS=ON -DBUILD_TESTING=ON -DBUILD_INDEX64_EXT_API=OFF && cmake --build b'
    rebuild='cmake --build b -- -k'
    fault="sed -i 's/ \${TMGLIB} / /' TESTING/LIN/CMakeLists.txt"
    cause=missing-library
}

fresh() {
    cd "$work" && rm -rf tree && mkdir tree && cd tree
    # shellcheck disable=SC2086 # a pattern
    tar xf "$sources"/$unpack --strip-components=1
}
linked_files() { find . -type f -perm -u+x ! -path '*/CMakeFiles/*' -exec grep -la '^.ELF' {} + | sort | xargs sha256sum; }
watched() { "$linklens" run --format json --output ../report -- bash -c "$1" >../log 2>&1; }
require() { jq -e "$1" ../report >/dev/null || { tail -40 ../log && echo "$project: not true: $1" && exit 1; } >&2; }

for project in ${*:-lua xz lapack}; do
    rebuild=
    $project
    fresh && start=$SECONDS && bash -c "$build" >../log 2>&1
    plain=$((SECONDS - start)) && linked_files >../plain
    fresh && start=$SECONDS && watched "$build"
    linked_files | diff ../plain -
    require '.linked and .findings == []'
    echo "$project: $(wc -l <../plain) files identical; $(jq '.links | length' ../report) links, no finding; $plain s plain, $((SECONDS - start)) s watched"

    bash -c "$fault"
    watched "${rebuild:-$build}" || true
    require "[.findings[].cause] == [\"$cause\"]"
    sed -n '/^error\[/,$p' ../log
    jq -j .remedy.patch ../report | patch -p1
    watched "${rebuild:-$build}" || true
    require '.linked and .findings == [] and .links != []'
    echo "$project: fixed by that patch"
done
