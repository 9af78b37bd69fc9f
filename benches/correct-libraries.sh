#!/bin/bash
# Looks for false alarms in Debian's static libraries, which have no debug information. Each set is
# linked into a program under `link`, and then `check` compares every reference within the set.
# Further archives may be named as arguments, and are checked together.
set -euo pipefail
further=()
[ $# = 0 ] || mapfile -t further < <(realpath "$@")
cd "$(dirname "$0")/.."
scripts/install-packages g++ gfortran liblapack-dev libncurses-dev libssl-dev libzstd-dev llvm-19-dev zlib1g-dev
[ -n "${LINKLENS:-}" ] || cargo build --release --locked --quiet
linklens=$(realpath "${LINKLENS:-${CARGO_TARGET_DIR:-target}/release/linklens}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

status=0
# Libraries hold members for several programs, so what `check` says of duplicates does not count here.
mismatches() { grep -A12 -E '^(error|warning)\[(call-mismatch|data-mismatch|hidden-length)' said; }
check() {
    local name=$1
    shift
    "$linklens" check "$@" 2>said || [ $? = 1 ]
    printf '%-10s %s\n' "$name" "$(grep -o '[0-9]* by machine code' said)"
    if mismatches; then status=1; fi
}
# try NAME DRIVER ARCHIVE...: a copy of an archive counts as the user's own, so `link` reads all that it links.
try() {
    local name=$1 driver=$2
    shift 2
    mkdir "$name"
    cp -L "$@" "$name"
    "$driver" -w -O2 -I/usr/lib/llvm-19/include -c "$name".[cf]* -o main.o
    "$linklens" link --deny warning -- \
        "$driver" -static main.o -Wl,--start-group "$name"/*.a -Wl,--end-group -o app 2>said ||
        { cat said && status=1; }
    ./app >/dev/null
    rm -r "$name"
    check "$name" "$@"
}
archives() { for name; do gcc -print-file-name="lib$name.a"; done; }

cat >glibc.c <<'END'
#include <math.h>
#include <regex.h>
#include <stdio.h>
int main(int count, char **words) { regex_t pattern; printf("%d %g\n", regcomp(&pattern, "a*", 0), lgamma(count)); }
END
cat >libstdc++.cc <<'END'
#include <filesystem>
#include <iostream>
int main() { try { std::filesystem::file_size(""); } catch (std::exception &error) { std::cout << error.what() << 1.5; } }
END
cat >OpenSSL.c <<'END'
#include <openssl/ssl.h>
int main(void) { return !SSL_new(SSL_CTX_new(TLS_method())); }
END
cat >LAPACK.f90 <<'END'
real(8) :: a(2, 2) = 1, s(2), work(99), u(4), v(4)
call dgesvd('A', 'A', 2, 2, a, 2, s, u, 2, v, 2, work, 99, info)
print *, s
end
END
cat >LLVM.c <<'END'
#include <llvm-c/Core.h>
#include <llvm-c/Target.h>
int main(void) { LLVMInitializeNativeTarget(); LLVMInitializeNativeAsmPrinter(); return !LLVMModuleCreateWithName("m"); }
END

# shellcheck disable=SC2046 # one word for each archive
{
    try glibc gcc $(archives c mvec gcc gcc_eh) "$(dirname "$(archives c)")"/libm-*.a
    try libstdc++ g++ $(archives stdc++ c gcc gcc_eh)
    try OpenSSL gcc $(archives ssl crypto)
    try LAPACK gfortran $(archives lapack blas gfortran quadmath)
    try LLVM g++ /usr/lib/llvm-19/lib/libLLVM[A-Z]*.a $(archives z zstd tinfo)
}
[ ${#further[@]} = 0 ] || check further "${further[@]}"
exit $status
