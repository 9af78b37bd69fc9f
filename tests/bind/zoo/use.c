#include "zoo.h"

#include <assert.h>

static bool is_text(char *text, const char *expected)
{
    const bool is_same = strcmp(text, expected) == 0;
    free(text);
    return is_same;
}

static double square(const double *x) { return *x * *x; }

static void rate(const CFI_cdesc_t *x, CFI_cdesc_t *f) { *(double *)f->base_addr = 3 * *(double *)x->base_addr; }

static void fill(int *n, float *x) { x[*n - 1] = 9; }

static void use_arrays(void)
{
    static double big[20][30];
    assert(arrays_address_of(linklens_row_major(big[0], 20, 30)) == (intptr_t)big);
    int rows[2][3];
    arrays_number(linklens_row_major(rows[0], 2, 3));
    assert(rows[0][2] == 13 && rows[1][0] == 21);
    arrays_number(linklens_column_major(rows[0], 3, 2));
    assert(rows[0][2] == 31);

    CFI_cdesc_t *cubes = linklens_allocatable(double, 1);
    scalars_cube_each(linklens_vector(((double[]){2, 3}), 2), cubes);
    assert(((double *)cubes->base_addr)[1] == 27);
    linklens_deallocate(cubes);

    CFI_cdesc_t *found = linklens_allocatable(int, 1), *view = linklens_pointer(double, 1);
    arrays_squares(3, found);
    assert(found->dim[0].extent == 3 && ((int *)found->base_addr)[2] == 9);
    arrays_evens(2, found);
    assert(found->dim[0].extent == 2 && ((int *)found->base_addr)[1] == 4);
    linklens_deallocate(found);
    arrays_stored(view);
    assert(view->dim[0].sm == 2 * sizeof(double));
}

static void use_scalars_and_strings(void)
{
    assert(scalars_given(NULL, NULL, NULL, 0, NULL) == 0);
    assert(scalars_given(&(int){1}, &(double){2}, "abc", 3, &(bool){true}) == 1321);
    assert(scalars_kind_of_real(1) == 2 && scalars_kind_of_text("a", 1) == 4);
    assert(scalars_answer == 42 && strcmp(scalars_motto, "say \"*/\" \\ ?\?/") == 0);
    scalars_counter_set(2);
    int i = 1;
    scalars_step(&i);
    assert(i == 3);

    size_t length;
    assert(is_text(strings_greet("you", 3, &length), "hello you") && length == 9);
    char room[10];
    strings_message(&i, room, sizeof room);
    assert(linklens_trimmed(room, sizeof room) == 6 && memcmp(room, "code 3", 6) == 0);
}

static void use_objects(void)
{
    objects_animal *pet = NULL;
    objects_adopt(true, &pet);
    objects_animal *twin = objects_animal_copy(pet);
    assert(objects_dog_cast(twin) && is_text(objects_animal_sound(twin, NULL), "woof"));
    objects_buried_set(0);
    objects_animal_destroy(pet);
    objects_animal_destroy(twin);
    assert(objects_buried_get() == 2);

    objects_point *mirrored = objects_mirrored(&(objects_point){1, 2});
    assert(mirrored->x == 2);
    objects_point_destroy(mirrored);
}

static void use_callbacks(void)
{
    assert(callbacks_midpoint(square, &(double){0}, &(double){2}) == 2);
    callbacks_solver *solver = callbacks_solver_create();
    double x = 2;
    callbacks_solver_start(solver, rate);
    callbacks_solver_advance(solver, linklens_vector(&x, 1), NULL);
    assert(x == 5);
    callbacks_solver_destroy(solver);
}

int main(void)
{
    use_arrays();
    use_scalars_and_strings();
    use_objects();
    use_callbacks();
    assert(class_int(1, 2, 3, NULL) == 123 && class_a_b() == 1 && class_a_b_() == 2);

    float x[2] = {0};
    tune_.kount = 2;
    assert(boost_(&(double){2}) == 10 && damp_(&(double){6}) == 3 && signum_(&(int){1}) == 2);
    apply_(fill, &(int){2}, x);
    assert(x[1] == 9);
}
