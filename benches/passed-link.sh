#!/bin/bash
# The check of RE2 and its tests, built with -g, against GNU ld's time for that link; and the same
# at ten times the size. Each figure is the best of RUNS rounds.
#
#     benches/passed-link.sh RE2_SOURCE_FOLDER      (from `apt-get source re2`)
set -euo pipefail
re2=$(realpath "${1:?name the folder that holds the sources of RE2}")
cd "$(dirname "$0")/.."
scripts/install-packages g++ make time unicode-data
[ -n "${LINKLENS:-}" ] || cargo build --release --locked --quiet
linklens=$(realpath "${LINKLENS:-${CARGO_TARGET_DIR:-target}/release/linklens}")

cd "$re2"
tests=$(printf '%s\n' re2/testing/*_test.cc | sed 's,^,obj/,; s,cc$,o,')
# shellcheck disable=SC2086 # one word for each object
make -s -j"$(nproc)" REBUILD_TABLES=1 CXXFLAGS=-g obj/test/re2_test $tests
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/0"
cp obj/re2/*.o obj/re2/testing/*.o obj/util/*.o "$work/0"
cd "$work"
# Some tests have the names of others, so each test's own function is made weak.
for object in 0/*_test.o; do objcopy --weaken "$object"; done

# Nine copies, in which the namespace `re2` has other names, in symbols and debug information alike.
for copy in 1 2 3 4 5 6 7 8 9; do
    mkdir "$copy"
    for object in 0/*.o; do
        LC_ALL=C sed "s/3re2/3r${copy}x/g" "$object" >"$copy/${object#0/}"
        objcopy --weaken "$copy/${object#0/}"
    done
done

# Prints the least milliseconds and the least peak kilobytes of a command.
best() {
    local start
    for _ in $(seq "${RUNS:-5}"); do
        start=$(date +%s%N)
        /usr/bin/time -o peak -f %M "$@" >/dev/null 2>said
        echo "$((($(date +%s%N) - start) / 1000000)) $(tail -1 peak)"
    done | awk 'NR == 1 || $1 < ms { ms = $1 } NR == 1 || $2 < kb { kb = $2 } END { print ms, kb }'
}

read -r link_ms link_kb < <(best g++ 0/*.o -pthread -o tests)
read -r wrapped_ms _ < <(best "$linklens" link -- g++ 0/*.o -pthread -o tests)
read -r one_ms one_kb < <(best "$linklens" check 0/*.o)
echo "once: $(du -sm 0 | cut -f1) MB of objects; $(tail -1 said)"
read -r ten_ms ten_kb < <(best "$linklens" check ?/*.o)
echo "ten times: $(tail -1 said)"
awk "BEGIN {
    printf \"check          %5d ms %5d MB  %.2f of GNU ld's time (%d ms, %d MB)\n\", $one_ms, $one_kb / 1024, $one_ms / $link_ms, $link_ms, $link_kb / 1024
    printf \"link and check %5d ms           %.2f of GNU ld's time\n\", $wrapped_ms, $wrapped_ms / $link_ms
    printf \"ten times      %5d ms %5d MB  %.1f times the time, %.1f times the memory\n\", $ten_ms, $ten_kb / 1024, $ten_ms / $one_ms, $ten_kb / $one_kb
}"
