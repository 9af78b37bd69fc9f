#include <cassert>

#include "fckit_f90.hpp"

using fckit_f90::fckit_module::fckit_configuration;

int main()
{
    fckit_configuration inner, outer;
    inner.set("answer", 42);
    inner.set("name", "sphere");
    outer.set("inner", inner);
    assert(outer.json() == R"({"inner":{"answer":42,"name":"sphere"}})");

    const fckit_configuration copy = outer;
    std::string name;
    assert(copy.get("inner.name", name) && name == "sphere" && !copy.has("other"));
}
