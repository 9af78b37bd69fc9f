#!/bin/sh
# A C program over two Fortran libraries. Try ./build.sh, then ./build.sh --fix.
set -eu
cd "$(dirname "$0")"

gfortran -g -c kepler.f90 orbit.f90
ar rcs libkepler.a kepler.o
ar rcs liborbit.a orbit.o
gcc -g -c main.c

# The archives are reversed, and the Fortran runtime and the maths library are missing.
linklens link "$@" -- gcc main.o -L. -lkepler -lorbit -o orbit
