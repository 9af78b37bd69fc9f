#include <assert.h>

#include "fckit_f90.h"

#define CONFIGURATION(name) fckit_configuration_module_fckit_configuration_##name

int main(void)
{
    const char text[] = "{answer: 42, sizes: [1.5, 2.5]}";
    fckit_configuration_module_fckit_configuration *settings =
        fckit_configuration_module_ctor_from_yamlstr(text, strlen(text));
    int answer = 0;
    assert(CONFIGURATION(get_int32)(settings, "answer", 6, &answer) && answer == 42);

    CFI_cdesc_t *sizes = linklens_allocatable(double, 1);
    assert(CONFIGURATION(get_array_real64)(settings, "sizes", 5, sizes));
    assert(sizes->dim[0].extent == 2 && ((double *)sizes->base_addr)[1] == 2.5);
    linklens_deallocate(sizes);
    CONFIGURATION(destroy)(settings);
}
