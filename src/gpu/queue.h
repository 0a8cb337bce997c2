// Submits lists of dispatches. One decoding step has the same list as the last, so the command
// buffers of recent lists are kept and submitted again.
#ifndef GPU_QUEUE_H
#define GPU_QUEUE_H

#include "gpu/pipelines.h"

enum { KEPT_RECORDINGS = 16 };

// Compared as bytes, so it has no padding.
typedef struct dispatch {
    VkPipeline pipeline;
    uint32_t groups[3];
    uint32_t joins;  // it may run along with those since the last that does not
    uint8_t arguments[MOST_ARGUMENT_BYTES];
} dispatch;

// First a copy of `sent` bytes from one buffer to another, and then the dispatches.
typedef struct submission {
    VkBuffer from;
    VkBuffer to;
    size_t sent;
    VkPipelineLayout layout;
    dispatch *dispatches;
    size_t count;
} submission;

typedef struct recording {
    VkCommandBuffer commands;
    submission of;
    size_t capacity;
    uint64_t last_use;  // 0 if it holds nothing
} recording;

// Starts as {0}.
typedef struct gpu_queue {
    VkCommandPool pool;
    VkFence fence;
    recording recordings[KEPT_RECORDINGS];
    uint64_t submissions;
} gpu_queue;

tl_status queue_start(gpu_queue *self, const gpu_context *gpu, tl_error *error);
void queue_free(gpu_queue *self, const gpu_context *gpu);

// Returns when the host can read what it wrote.
tl_status queue_run(gpu_queue *self, const gpu_context *gpu, const submission *work,
                    tl_error *error);

// For when a buffer of an earlier submission is freed.
void queue_forget(gpu_queue *self);

#endif
