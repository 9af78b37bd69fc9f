#include "hazards.h"

#include <assert.h>
#include <setjmp.h>

static jmp_buf back;

static void on_stop(const char *message, int status)
{
    printf("%s, %d\n", message, status);
    longjmp(back, 1);
}

int main(int count, char **words)
{
    double doubles[4] = {1, 2}, least;
    float floats[8] = {0};
    int64_t integers[2] = {0};
    switch (count > 1 ? words[1][0] : 0) {
    case 'f': values_double(linklens_vector(floats, 4)); break;
    case 'i': values_double(linklens_vector(integers, 2)); break;
    case 'r': values_double(linklens_column_major(doubles, 2, 2)); break;
    case 'a': lives_shifted(linklens_vector(doubles, 2), &count); break;
    case 's': return exits_quit(&(int){3});
    }
    values_extremes(linklens_vector(doubles, 2), &least, &doubles[2]);
    linklens_hazards_on_stop(on_stop);
    if (setjmp(back) == 0)
        exits_quit(&(int){2});
    assert(least == 1 && exits_quit(&(int){9}) == 9);
    return 0;
}
