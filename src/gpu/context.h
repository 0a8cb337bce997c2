// An open GPU, and buffers of its memory.
#ifndef GPU_CONTEXT_H
#define GPU_CONTEXT_H

#include "gpu/cards.h"

typedef struct gpu_context {
    vulkan vk;
    card card;
    VkDevice device;
    VkQueue queue;
} gpu_context;

// The caller calls gpu_close either way.
tl_status gpu_open(gpu_context *out, const char *name, tl_error *error);
void gpu_close(gpu_context *self);

typedef enum buffer_use { BUFFER_ON_DEVICE, BUFFER_HOST_WRITES, BUFFER_HOST_READS } buffer_use;

typedef struct gpu_buffer {
    VkBuffer handle;
    VkDeviceMemory memory;
    uint64_t address;  // by which shaders reach it
    uint8_t *mapped;   // for the host, unless it is BUFFER_ON_DEVICE
    size_t size;
} gpu_buffer;

tl_status gpu_buffer_new(gpu_buffer *out, const gpu_context *gpu, buffer_use use, size_t size,
                         tl_error *error);

// Safe on a zeroed struct.
void gpu_buffer_free(gpu_buffer *self, const gpu_context *gpu);

#endif
