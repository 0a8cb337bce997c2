// Names what a file holds when it is not what its reader expected.
#ifndef BASE_FOREIGN_H
#define BASE_FOREIGN_H

#include <stddef.h>

// Words to follow "it is", such as "a Git LFS pointer; ...", or NULL for unknown content.
const char *foreign_content(const void *data, size_t size);

#endif
