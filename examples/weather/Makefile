# Two programs over one library, which needs the maths library. Try `linklens run -- make -k`.
CFLAGS = -g
LDLIBS = -L. -lweather

all: forecast windchill

forecast windchill: | libweather.a

libweather.a: chill.o
	$(AR) rcs $@ $^

forecast: forecast.o
windchill: windchill.o
