// What file.h does with a path alone, which needs no operating system.
#include <string.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/file.h"

char *path_join(const char *folder, const char *name) {
    const size_t size = strlen(folder);
    const char *separator = size > 0 && folder[size - 1] == '/' ? "" : "/";
    buffer path = {0};
    buffer_printf(&path, "%s%s%s", folder, separator, name);
    return path.data;
}

bool path_has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}
