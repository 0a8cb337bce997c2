// The clock, entropy, CPUs and memory, on WASI.
#include "base/system.h"

#include <wasi/api.h>

double system_milliseconds(void) {
    __wasi_timestamp_t nanoseconds = 0;
    const __wasi_errno_t cause = __wasi_clock_time_get(__WASI_CLOCKID_MONOTONIC, 1, &nanoseconds);
    return cause == 0 ? (double)nanoseconds / 1e6 : 0;
}

tl_status system_entropy(uint64_t *bits, tl_error *error) {
    if (__wasi_random_get((uint8_t *)bits, sizeof *bits) != 0) {
        return FAIL(error, TL_ERR_IO, "cannot draw a random seed; give one");
    }
    return TL_OK;
}

// All that 32-bit addresses reach.
uint64_t system_memory(const char *root) {
    (void)root;
    return UINT64_C(1) << 32;
}

int system_default_threads(void) {
    return 1;
}
