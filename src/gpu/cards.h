// The GPUs of this machine, and whether the shaders can run on them.
#ifndef GPU_CARDS_H
#define GPU_CARDS_H

#include "gpu/loader.h"

typedef struct card {
    VkPhysicalDevice handle;
    VkPhysicalDeviceProperties properties;
    VkPhysicalDeviceMemoryProperties memory;
    uint64_t memory_bytes;    // of its largest own heap
    uint64_t largest_buffer;  // that one allocation can hold
    uint32_t queue_family;
    bool is_software;   // it needs the CPU for itself, and takes seconds over a long shader
    const char *lacks;  // NULL if it can be used
} card;

// The features that the shaders use, linked from `core`.
typedef struct card_features {
    VkPhysicalDeviceFeatures2 core;
    VkPhysicalDeviceVulkan11Features v11;
    VkPhysicalDeviceVulkan12Features v12;
    VkPhysicalDeviceVulkan13Features v13;
} card_features;

void card_features_needed(card_features *out);

// "vulkan:N" is the Nth in the loader's order, and "vulkan" the most powerful that can be used.
tl_status card_choose(card *out, const vulkan *vk, const char *name, tl_error *error);

#endif
