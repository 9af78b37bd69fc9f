C     Counts a letter in a text. It stands in no module.
      SUBROUTINE TALLY(TEXT, LETTER, N)
      CHARACTER*(*) TEXT
      CHARACTER LETTER
      N = 0
      DO 10 I = 1, LEN(TEXT)
         IF (TEXT(I:I) .EQ. LETTER) N = N + 1
   10 CONTINUE
      END
