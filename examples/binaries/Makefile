# Files to look into. `app` cannot start: its run path does not serve liba.so's own needs.
all: geo.o shapes.o hello app

geo.o: geo.f90
	gfortran -c $<

hello: hello.f90
	gfortran $< -o $@

app: app.c a.c b.c
	mkdir -p lib
	cc -shared -fPIC b.c -o lib/libb.so
	cc -shared -fPIC a.c -Llib -lb -o lib/liba.so
	cc app.c -Llib -la -Wl,-rpath-link,lib,-rpath,'$$ORIGIN/lib' -o $@
