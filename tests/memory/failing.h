// Makes one allocation fail: ours, jansson's or PCRE2's.
#ifndef MEMORY_FAILING_H
#define MEMORY_FAILING_H

#include <stdbool.h>
#include <stddef.h>

// From now on, allocation `number` fails, counting from 1; 0 is none. With `for_good`, so do all
// after it. With `traced`, a build with a sanitizer prints the stack there.
void failing_start(size_t number, bool for_good, bool traced);

// Returns how many allocations there were since the start.
size_t failing_stop(void);

#endif
