#!/bin/bash
# linklens on LLVM's shuffled archives, against the linkers' own time and memory for that link.
# Each figure is the best of RUNS rounds, and every round runs all tools in turn.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck disable=SC2046
scripts/install-packages time $(grep -v '^#' scripts/packages.txt)
[ -n "${LINKLENS:-}" ] || cargo build --release --locked --quiet
linklens=$(realpath "${LINKLENS:-${CARGO_TARGET_DIR:-target}/release/linklens}")
case=$PWD/tests/cases/order-llvm-shuffled.toml

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
read -ra shuffled < <(sed -n 's/^link = "\(.*\)"$/\1/p' "$case")
read -ra ordered < <(sed -n 's/^fix = "\(.*\)"$/\1/p' "$case")
sed -n "/^\"main.c\"/,/^'''/p" "$case" | sed '1d;$d' >main.c
gcc -I/usr/lib/llvm-19/include -c main.c

# Appends "NAME-ms VALUE" and "NAME-kB VALUE" to the file of figures.
measure() {
    local name=$1 start
    shift
    start=$(date +%s%N)
    /usr/bin/time -o peak -f %M "$@" >/dev/null 2>said || true
    echo "$name-ms $((($(date +%s%N) - start) / 1000000))" >>figures
    echo "$name-kB $(tail -1 peak)" >>figures
}

for _ in $(seq "${RUNS:-7}"); do
    measure mold "${shuffled[@]}" -fuse-ld=mold -Wl,--no-fork
    measure failing "${shuffled[@]}"
    measure passing "${ordered[@]}"
    measure whole "$linklens" link --timings -- "${shuffled[@]}"
    grep -q '^fix (verified to link)' said
    awk '/replaying the link|asking the driver/ { replay += $2 }
         /trying the fix/ { print "trials", $4 + 0 }
         /^peak memory/ { print "own-kB", $(NF - 1) }
         END { print "replay-ms", replay }' said >>figures
done

awk '!($1 in best) || $2 < best[$1] { best[$1] = $2 }
     $1 == "trials" && $2 > trials { trials = $2 }
     END {
         printf "all replays     %6.0f ms  %.2f of mold'\''s link (%d ms)\n", best["replay-ms"], best["replay-ms"] / best["mold-ms"], best["mold-ms"]
         printf "trial links     %6d\n", trials
         printf "own peak memory %6.0f MB  %.2f of GNU ld'\''s failing link (%.0f MB), %.2f of its passing one (%.0f MB)\n", best["own-kB"] / 1024,
             best["own-kB"] / best["failing-kB"], best["failing-kB"] / 1024, best["own-kB"] / best["passing-kB"], best["passing-kB"] / 1024
         printf "whole run       %6d ms  %.2f of the failing link plus the passing one (%d + %d ms)\n", best["whole-ms"],
             best["whole-ms"] / (best["failing-ms"] + best["passing-ms"]), best["failing-ms"], best["passing-ms"]
     }' figures
