/* The same Fortran, inlined and calling the real runtime, must do the same. */
#include <malloc.h>

#include "guarded.h"

enum { ROUNDS = 30000 };
typedef void Query(char *, char *, int *, int *, L, L);
typedef void Build(char *, char *, char *, int *, int *, int *, int *, L, L, L);
Query inlined_query_, query_;
Build inlined_build_, build_;

int main(void) {
  char *first = guarded(), *second = guarded();
  static char ours[2 * LONGEST], theirs[2 * LONGEST];
  int round;
  for (round = 0; round < ROUNDS; round++) {
    L n = any_length(), m;
    char *a = any_string(first, n), *b = related_string(second, &m, a, n);
    int back = below(2), our_answers[20], their_answers[20];
    inlined_query_(a, b, &back, our_answers, n, m);
    query_(a, b, &back, their_answers, n, m);
    AGREE(!memcmp(our_answers, their_answers, sizeof our_answers));
    int how = below(25), i = 1 + below(9), j = any_length(), our_length, their_length;
    inlined_build_(ours, a, b, &how, &i, &j, &our_length, sizeof ours, n, m);
    build_(theirs, a, b, &how, &i, &j, &their_length, sizeof theirs, n, m);
    AGREE(our_length == their_length && !memcmp(ours, theirs, sizeof ours));
  }
  /* The heap holds the two strings and its own cache, unless old values are never freed. */
  AGREE(mallinfo2().uordblks < 300000);
  printf("%d rounds agree\n", ROUNDS);
}
