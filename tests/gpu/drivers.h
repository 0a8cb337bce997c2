// For the sanitizer's sake.
#ifndef GPU_DRIVERS_H
#define GPU_DRIVERS_H

#include "gpu/loader.h"
#include "support/testing.h"

// The loader unloads a driver with its last instance, and what Mesa keeps in its globals then looks
// like a leak. An instance that stays open leaves only real ones.
static inline void keep_drivers_loaded(void) {
    static vulkan kept;
    ASSERT_OK(vulkan_open(&kept, &error));
}

#endif
