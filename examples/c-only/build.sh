#!/bin/sh
# Needs only cc and ar. Try ./build.sh, then ./build.sh --fix.
set -eu
cd "$(dirname "$0")"

cc -g -c main.c greet.c text.c
ar rcs libgreet.a greet.o
ar rcs libtext.a text.o

# libgreet.a needs libtext.a, so it should come first.
linklens link "$@" -- cc main.o -L. -ltext -lgreet -o greet
