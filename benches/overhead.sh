#!/bin/bash
# What a link costs under linklens, against the same link alone. Each figure is the median of RUNS
# rounds, and every round runs both, with the first changing by turns. A ratio is taken within each
# round, since a machine's speed drifts between rounds by more than linklens costs.
# LINKLENS may name a binary, such as a package's.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/install-packages g++ libncurses-dev libzstd-dev llvm-19-dev time zlib1g-dev
[ -n "${LINKLENS:-}" ] || cargo build --release --locked --quiet
linklens=$(realpath "${LINKLENS:-${CARGO_TARGET_DIR:-target}/release/linklens}")
case=$PWD/tests/cases/order-llvm-shuffled.toml
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

quartiles() { sort -g | awk '{ all[NR] = $1 } END { for (q = 1; q <= 3; q++) print all[1 + int((NR - 1) * q / 4 + 0.5)] }'; }
median_ms() { awk '{ print $1 / 1000 }' "$1" | quartiles | sed -n 2p; }
# compare NAME ROUNDS PLAIN WATCHED
compare() {
    local round side start
    rm -f 3 4
    for round in $(seq "${RUNS:-$2}"); do
        for side in $((3 + round % 2)) $((4 - round % 2)); do
            # Neither side may pay for the other's output.
            rm -f a.out app && sync
            start=${EPOCHREALTIME/./}
            eval "${!side}" >/dev/null 2>said$side || true
            echo $((${EPOCHREALTIME/./} - start)) >>$side
        done
    done
    local low ratio high
    read -r low ratio high < <(paste 3 4 | awk '{ print $2 / $1 }' | quartiles | xargs)
    LC_ALL=C printf '%-28s %7.1f ms plain %7.1f ms with linklens  %.2f (%.2f to %.2f)\n' \
        "$1" "$(median_ms 3)" "$(median_ms 4)" "$ratio" "$low" "$high"
}
quietly() { compare "$@" && { [ ! -s said4 ] || { cat said4 && exit 1; }; }; }

shuffled=$(sed -n 's/^link = "\(.*\)"$/\1/p' "$case")
ordered=$(sed -n 's/^fix = "\(.*\)"$/\1/p' "$case")
sed -n "/^\"main.c\"/,/^'''/p" "$case" | sed '1d;$d' >main.c
gcc -I/usr/lib/llvm-19/include -c main.c
quietly 'LLVM, passing' 41 "$ordered" "$linklens link -- $ordered"
quietly 'LLVM, passing, under run' 41 "$ordered" "$linklens run -- $ordered"
compare 'LLVM, failing' 41 "$shuffled; $ordered" "$linklens link -- $shuffled"
grep -q '^fix (verified to link)' said4

echo 'int f(void); int main(void) { return f(); }' >a.c
echo 'int f(void) { return 0; }' >b.c
gcc -g -c a.c b.c
quietly 'two small objects' 401 'gcc a.o b.o' "$linklens link -- gcc a.o b.o"

# A chain of objects with debug information, in which each calls the next. One is compiled, and
# the rest differ from it only in a name.
echo 'struct s { int i; double d; }; int f_BBBBB(struct s *); int f_AAAAA(struct s *p) { return p->i + f_BBBBB(p); }' >link.c
gcc -g -c link.c
for count in 1000 10000; do
    mkdir $count
    perl -0777 -ne 'for $n (1 .. '$count') {
        ($a, $b) = map { sprintf "%05d", $_ } $n, $n % '$count' + 1;
        open OUT, ">", "'$count'/$a.o"; print OUT s/AAAAA/$a/gr =~ s/BBBBB/$b/gr }' link.o
    printf '%s\n' $count/*.o >$count.list
    quietly "$count objects" 13 "gcc a.o b.o @$count.list" "$linklens link -- gcc a.o b.o @$count.list"
    "$linklens" link --timings -- gcc a.o b.o @$count.list 2>&1 |
        awk '/^timing/ { ms += $2 } /^peak/ { printf "  its own work: %.0f ms, %.0f MB\n", ms, $(NF - 1) / 1024 }'
done
