// Shaders, compiled for each set of constants when it is first used.
#ifndef GPU_PIPELINES_H
#define GPU_PIPELINES_H

#include "base/map.h"
#include "gpu/context.h"

typedef enum shader {
    SHADER_ATTEND,
    SHADER_COMPACT,
    SHADER_COPY,
    SHADER_EMBED,
    SHADER_KEEP,
    SHADER_MERGE,
    SHADER_MULTIPLY_FEW,
    SHADER_MULTIPLY_MANY,
    SHADER_NORMALIZE,
    SHADER_OBSERVE,
    SHADER_REDUCE,
    SHADER_STORE,
} shader;

enum { MOST_CONSTANTS = 11, MOST_ARGUMENT_BYTES = 128 };

typedef struct program {
    shader shader;
    int32_t constants[MOST_CONSTANTS];  // by id
} program;

// Starts as {0}.
typedef struct pipelines {
    VkPipelineLayout layout;
    interner programs;
    VkPipeline *compiled;  // by a program's number
    size_t capacity;
} pipelines;

tl_status pipelines_find(VkPipeline *out, pipelines *self, const gpu_context *gpu,
                         const program *wanted, tl_error *error);
void pipelines_free(pipelines *self, const gpu_context *gpu);

#endif
