# It links without a word, and prints garbage. Try `linklens run --recompile -- make`.
solver: solver.o halve.o
	gfortran $^ -o $@

%.o: %.f90
	gfortran -c $<
