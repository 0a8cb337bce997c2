// Opens libraries through dlopen.
#include "base/dynamic.h"

#include <dlfcn.h>
#include <string.h>

tl_status dynamic_find(dynamic_function *out, const char *library, const char *name,
                       tl_error *error) {
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    void *symbol = handle ? dlsym(handle, name) : NULL;
    if (!symbol) {
        return FAIL(error, TL_ERR_UNSUPPORTED, "%s", dlerror());
    }
    memcpy(out, &symbol, sizeof *out);
    return TL_OK;
}
