// A checksum that runs at the speed of memory. It finds accidents, not forgeries.
#ifndef BASE_CHECKSUM_H
#define BASE_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

// Continues `sum`, which starts as 0. The result depends on how the bytes are cut into calls.
uint64_t checksum_add(uint64_t sum, const void *bytes, size_t size);

#endif
