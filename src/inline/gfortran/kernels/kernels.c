/* What takes the place of libgfortran's string routines. build.rs turns this into assembly, with a section for each
 * kernel, and the plugin adds to an object those that it uses. They may have no static function or variable. */
#include "bytes.h"

#include "compare.h"
#include "join.h"
#include "search.h"
