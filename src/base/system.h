// What the machine offers: a clock, entropy, CPUs and memory.
#ifndef BASE_SYSTEM_H
#define BASE_SYSTEM_H

#include "base/error.h"

// Milliseconds from an arbitrary start, on a clock that never goes back.
double system_milliseconds(void);

// Only downloads wait, so WASI lacks this.
void sleep_milliseconds(int milliseconds);

// 64 bits that differ between calls and processes.
tl_status system_entropy(uint64_t *bits, tl_error *error);

// The tightest CPU quota on this process's control group (v1 or v2) and those above it, rounded up
// to whole CPUs; INT_MAX if there is none. `root` stands before every path: "" is this machine.
// Only Linux has this.
int system_cpu_quota(const char *root);

// The lower of the machine's memory and the tightest control group's limit, in bytes.
uint64_t system_memory(const char *root);

// The lower of the CPUs that this thread may run on and the quota, within what a pool takes.
int system_default_threads(void);

#endif
