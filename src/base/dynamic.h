// Libraries that are opened while the program runs.
#ifndef BASE_DYNAMIC_H
#define BASE_DYNAMIC_H

#include "base/error.h"

typedef void (*dynamic_function)(void);

// Finds a function of the library, which then stays open as long as the program runs. Fails with
// TL_ERR_UNSUPPORTED.
tl_status dynamic_find(dynamic_function *out, const char *library, const char *name,
                       tl_error *error);

#endif
