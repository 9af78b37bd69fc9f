app: names.f90 main.f90
	$(FC) -O3 $^ -o $@
