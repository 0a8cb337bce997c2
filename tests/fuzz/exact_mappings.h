// What ASan cannot count.
#ifndef FUZZ_EXACT_MAPPINGS_H
#define FUZZ_EXACT_MAPPINGS_H

#include <stddef.h>

// The regions that are too large for the heap, and have not been freed.
size_t large_region_count(void);

#endif
