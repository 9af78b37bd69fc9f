#include <ctype.h>
#include <stdio.h>

void put_upper(const char *text) {
    while (*text) putchar(toupper((unsigned char)*text++));
}
