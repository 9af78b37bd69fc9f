#include <stdio.h>

void put_upper(const char *text);

void greet(const char *name) {
    fputs("Hello, ", stdout);
    put_upper(name);
    puts("!");
}
