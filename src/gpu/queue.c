// Records command buffers, submits them and waits.
#include "gpu/queue.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/system.h"

// Waking from a sleep takes a good part of a pass that is shorter than this.
enum { SPIN_MILLISECONDS = 5 };

static const char STARTING[] = "opening the GPU";
static const char RUNNING[] = "running the model";

tl_status queue_start(gpu_queue *self, const gpu_context *gpu, tl_error *error) {
    const VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                          .queueFamilyIndex = gpu->card.queue_family};
    VkCommandPool made = VK_NULL_HANDLE;
    TRY(vulkan_check(gpu->vk.CreateCommandPool(gpu->device, &pool, NULL, &made), STARTING, error));
    self->pool = made;
    const VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                             .commandPool = made, .commandBufferCount = 1};
    for (int i = 0; i < KEPT_RECORDINGS; i++) {
        VkCommandBuffer *commands = &self->recordings[i].commands;
        TRY(vulkan_check(gpu->vk.AllocateCommandBuffers(gpu->device, &one, commands), STARTING,
                         error));
    }
    const VkFenceCreateInfo unset = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    VkFence fence = VK_NULL_HANDLE;
    TRY(vulkan_check(gpu->vk.CreateFence(gpu->device, &unset, NULL, &fence), STARTING, error));
    self->fence = fence;
    return TL_OK;
}

void queue_free(gpu_queue *self, const gpu_context *gpu) {
    if (self->pool) {
        gpu->vk.DestroyFence(gpu->device, self->fence, NULL);
        gpu->vk.DestroyCommandPool(gpu->device, self->pool, NULL);
    }
    for (int i = 0; i < KEPT_RECORDINGS; i++) {
        free(self->recordings[i].of.dispatches);
    }
}

void queue_forget(gpu_queue *self) {
    for (int i = 0; i < KEPT_RECORDINGS; i++) {
        self->recordings[i].last_use = 0;
    }
}

typedef struct stage {
    VkPipelineStageFlags stage;
    VkAccessFlags writes;
    VkAccessFlags accesses;
} stage;

static const stage COPYING = {VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT,
                              VK_ACCESS_TRANSFER_WRITE_BIT};
static const stage COMPUTING = {VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_WRITE_BIT,
                                VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
static const stage HOST = {VK_PIPELINE_STAGE_HOST_BIT, 0, VK_ACCESS_HOST_READ_BIT};

static void separate(const vulkan *vk, VkCommandBuffer commands, stage before, stage after) {
    const VkMemoryBarrier all = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, before.writes,
                                 after.accesses};
    vk->CmdPipelineBarrier(commands, before.stage, after.stage, 0, 1, &all, 0, NULL, 0, NULL);
}

static VkResult record(const vulkan *vk, VkCommandBuffer commands, const submission *work) {
    const VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    const VkResult result = vk->BeginCommandBuffer(commands, &begin);
    if (result != VK_SUCCESS) {
        return result;
    }
    if (work->sent > 0) {
        vk->CmdCopyBuffer(commands, work->from, work->to, 1, &(VkBufferCopy){.size = work->sent});
        separate(vk, commands, COPYING, COMPUTING);
    }
    for (size_t i = 0; i < work->count; i++) {
        const dispatch *next = &work->dispatches[i];
        if (i == 0 || !next->joins) {
            separate(vk, commands, COMPUTING, COMPUTING);
        }
        if (i == 0 || next->pipeline != next[-1].pipeline) {
            vk->CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, next->pipeline);
        }
        vk->CmdPushConstants(commands, work->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                             MOST_ARGUMENT_BYTES, next->arguments);
        vk->CmdDispatch(commands, next->groups[0], next->groups[1], next->groups[2]);
    }
    separate(vk, commands, COMPUTING, HOST);
    return vk->EndCommandBuffer(commands);
}

static bool holds(const recording *self, const submission *work) {
    return self->last_use > 0 && self->of.sent == work->sent && self->of.count == work->count &&
           memcmp(self->of.dispatches, work->dispatches, work->count * sizeof(dispatch)) == 0;
}

static tl_status find_recording(recording **out, gpu_queue *self, const vulkan *vk,
                                const submission *work, tl_error *error) {
    recording *oldest = self->recordings;
    for (*out = self->recordings; *out < self->recordings + KEPT_RECORDINGS; ++*out) {
        if (holds(*out, work)) {
            return TL_OK;
        }
        oldest = (*out)->last_use < oldest->last_use ? *out : oldest;
    }
    *out = oldest;
    oldest->last_use = 0;
    if (!RESERVE(oldest->of.dispatches, oldest->capacity, work->count)) {
        return FAIL_MEMORY(error);
    }
    dispatch *own = memcpy(oldest->of.dispatches, work->dispatches, work->count * sizeof *own);
    oldest->of = *work;
    oldest->of.dispatches = own;
    return vulkan_check(record(vk, oldest->commands, work), RUNNING, error);
}

static VkResult wait_for(VkFence fence, const gpu_context *gpu) {
    const double end = system_milliseconds() + SPIN_MILLISECONDS;
    VkResult result = VK_NOT_READY;
    while (!gpu->card.is_software && result == VK_NOT_READY && system_milliseconds() < end) {
        result = gpu->vk.GetFenceStatus(gpu->device, fence);
    }
    if (result == VK_NOT_READY) {
        result = gpu->vk.WaitForFences(gpu->device, 1, &fence, VK_TRUE, UINT64_MAX);
    }
    return result == VK_SUCCESS ? gpu->vk.ResetFences(gpu->device, 1, &fence) : result;
}

tl_status queue_run(gpu_queue *self, const gpu_context *gpu, const submission *work,
                    tl_error *error) {
    recording *ready = NULL;
    TRY(find_recording(&ready, self, &gpu->vk, work, error));
    ready->last_use = ++self->submissions;
    const VkSubmitInfo one = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                              .pCommandBuffers = &ready->commands};
    TRY(vulkan_check(gpu->vk.QueueSubmit(gpu->queue, 1, &one, self->fence), RUNNING, error));
    return vulkan_check(wait_for(self->fence, gpu), RUNNING, error);
}
