// Holds the shaders' SPIR-V, which the build makes from shaders/, and compiles it for a GPU.
#include "gpu/pipelines.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "gpu/spirv.h"

static const uint32_t ATTEND[] =
#include "attend.inc"
    ;
static const uint32_t COMPACT[] =
#include "compact.inc"
    ;
static const uint32_t COPY[] =
#include "copy.inc"
    ;
static const uint32_t EMBED[] =
#include "embed.inc"
    ;
static const uint32_t KEEP[] =
#include "keep.inc"
    ;
static const uint32_t MERGE[] =
#include "merge.inc"
    ;
static const uint32_t MULTIPLY_FEW[] =
#include "multiply_few.inc"
    ;
static const uint32_t MULTIPLY_MANY[] =
#include "multiply_many.inc"
    ;
static const uint32_t NORMALIZE[] =
#include "normalize.inc"
    ;
static const uint32_t OBSERVE[] =
#include "observe.inc"
    ;
static const uint32_t REDUCE[] =
#include "reduce.inc"
    ;
static const uint32_t STORE[] =
#include "store.inc"
    ;

#define SPIRV(name) [SHADER_##name] = {name, sizeof(name)}

static const struct {
    const uint32_t *words;
    size_t size;
} SHADERS[] = {
    SPIRV(ATTEND),    SPIRV(COMPACT), SPIRV(COPY),         SPIRV(EMBED),
    SPIRV(KEEP),      SPIRV(MERGE),   SPIRV(MULTIPLY_FEW), SPIRV(MULTIPLY_MANY),
    SPIRV(NORMALIZE), SPIRV(OBSERVE), SPIRV(REDUCE),       SPIRV(STORE),
};

static VkResult make_layout(pipelines *self, const gpu_context *gpu) {
    const VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0, MOST_ARGUMENT_BYTES};
    const VkPipelineLayoutCreateInfo wanted = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                               .pushConstantRangeCount = 1,
                                               .pPushConstantRanges = &range};
    VkPipelineLayout layout = VK_NULL_HANDLE;
    const VkResult result = gpu->vk.CreatePipelineLayout(gpu->device, &wanted, NULL, &layout);
    self->layout = result == VK_SUCCESS ? layout : VK_NULL_HANDLE;
    return result;
}

static VkResult make_module(VkShaderModule *out, const gpu_context *gpu, shader which) {
    size_t count = SHADERS[which].size / sizeof(uint32_t);
    uint32_t *words = spirv_forbid_contraction(SHADERS[which].words, &count);
    const VkShaderModuleCreateInfo code = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                           .codeSize = count * sizeof *words, .pCode = words};
    const VkResult result = words ? gpu->vk.CreateShaderModule(gpu->device, &code, NULL, out)
                                  : VK_ERROR_OUT_OF_HOST_MEMORY;
    free(words);
    return result;
}

static VkResult compile(VkPipeline *out, pipelines *self, const gpu_context *gpu,
                        const program *source) {
    VkShaderModule module = VK_NULL_HANDLE;
    VkResult result = self->layout ? VK_SUCCESS : make_layout(self, gpu);
    if (result == VK_SUCCESS) {
        result = make_module(&module, gpu, source->shader);
    }
    if (result != VK_SUCCESS) {
        return result;
    }
    VkSpecializationMapEntry entries[MOST_CONSTANTS];
    for (uint32_t id = 0; id < MOST_CONSTANTS; id++) {
        entries[id] = (VkSpecializationMapEntry){id, id * sizeof(int32_t), sizeof(int32_t)};
    }
    const VkSpecializationInfo constants = {MOST_CONSTANTS, entries, sizeof source->constants,
                                            source->constants};
    const VkComputePipelineCreateInfo wanted = {
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT, .module = module, .pName = "main",
                  .pSpecializationInfo = &constants},
        .layout = self->layout,
    };
    result = gpu->vk.CreateComputePipelines(gpu->device, VK_NULL_HANDLE, 1, &wanted, NULL, out);
    gpu->vk.DestroyShaderModule(gpu->device, module, NULL);
    return result;
}

tl_status pipelines_find(VkPipeline *out, pipelines *self, const gpu_context *gpu,
                         const program *wanted, tl_error *error) {
    const uint32_t known = interner_find(&self->programs, wanted, sizeof *wanted);
    if (known != MAP_NONE) {
        *out = self->compiled[known];
        return TL_OK;
    }
    TRY(vulkan_check(compile(out, self, gpu, wanted), "compiling a shader", error));
    const size_t count = self->programs.count;
    if (!RESERVE(self->compiled, self->capacity, count + 1) ||
        interner_add(&self->programs, wanted, sizeof *wanted) == MAP_NONE) {
        gpu->vk.DestroyPipeline(gpu->device, *out, NULL);
        return FAIL_MEMORY(error);
    }
    self->compiled[count] = *out;
    return TL_OK;
}

void pipelines_free(pipelines *self, const gpu_context *gpu) {
    for (size_t i = 0; i < self->programs.count; i++) {
        gpu->vk.DestroyPipeline(gpu->device, self->compiled[i], NULL);
    }
    if (self->layout) {
        gpu->vk.DestroyPipelineLayout(gpu->device, self->layout, NULL);
    }
    interner_free(&self->programs);
    free(self->compiled);
}
