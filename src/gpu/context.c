// Opens a GPU, and allocates its buffers.
#include "gpu/context.h"

#include <stdio.h>

#include "base/sizes.h"

#define HOST_ACCESS (VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)

// What each use would like, and what it needs. Every device has a type for the latter.
static const VkMemoryPropertyFlags MEMORY_FLAGS[][2] = {
    [BUFFER_ON_DEVICE] = {VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT},
    [BUFFER_HOST_WRITES] = {HOST_ACCESS, HOST_ACCESS},
    [BUFFER_HOST_READS] = {HOST_ACCESS | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, HOST_ACCESS},
};

tl_status gpu_open(gpu_context *out, const char *name, tl_error *error) {
    *out = (gpu_context){0};
    TRY(vulkan_open(&out->vk, error));
    TRY(card_choose(&out->card, &out->vk, name, error));
    card_features features;
    card_features_needed(&features);
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                           .queueFamilyIndex = out->card.queue_family,
                                           .queueCount = 1, .pQueuePriorities = &priority};
    const VkDeviceCreateInfo wanted = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &features.core,
                                       .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue};
    VkDevice opened = NULL;
    TRY(vulkan_check(out->vk.CreateDevice(out->card.handle, &wanted, NULL, &opened),
                     "opening the GPU", error));
    out->device = opened;
    out->vk.GetDeviceQueue(opened, out->card.queue_family, 0, &out->queue);
    return TL_OK;
}

void gpu_close(gpu_context *self) {
    if (self->device) {
        self->vk.DestroyDevice(self->device, NULL);
    }
    vulkan_close(&self->vk);
}

// Vulkan lists the plainest and fastest types first.
static uint32_t memory_type(const card *of, uint32_t allowed, buffer_use use) {
    for (int choice = 0; choice < 2; choice++) {
        const VkMemoryPropertyFlags flags = MEMORY_FLAGS[use][choice];
        for (uint32_t i = 0; i < of->memory.memoryTypeCount; i++) {
            if ((allowed >> i & 1) && (of->memory.memoryTypes[i].propertyFlags & flags) == flags) {
                return i;
            }
        }
    }
    return 0;
}

static VkResult fill(gpu_buffer *self, const gpu_context *gpu, buffer_use use) {
    const vulkan *vk = &gpu->vk;
    const VkBufferCreateInfo wanted = {
        VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = self->size,
        .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
                 VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkBuffer handle = VK_NULL_HANDLE;
    VkResult result = vk->CreateBuffer(gpu->device, &wanted, NULL, &handle);
    if (result != VK_SUCCESS) {
        return result;
    }
    self->handle = handle;
    VkMemoryRequirements needs;
    vk->GetBufferMemoryRequirements(gpu->device, handle, &needs);
    const VkMemoryAllocateFlagsInfo addressed = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                                 .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    const VkMemoryAllocateInfo block = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &addressed,
                                        needs.size,
                                        memory_type(&gpu->card, needs.memoryTypeBits, use)};
    VkDeviceMemory memory = VK_NULL_HANDLE;
    result = vk->AllocateMemory(gpu->device, &block, NULL, &memory);
    if (result != VK_SUCCESS) {
        return result;
    }
    self->memory = memory;
    result = vk->BindBufferMemory(gpu->device, handle, memory, 0);
    if (result != VK_SUCCESS || use == BUFFER_ON_DEVICE) {
        return result;
    }
    return vk->MapMemory(gpu->device, memory, 0, VK_WHOLE_SIZE, 0, (void **)&self->mapped);
}

tl_status gpu_buffer_new(gpu_buffer *out, const gpu_context *gpu, buffer_use use, size_t size,
                         tl_error *error) {
    *out = (gpu_buffer){0};
    const size_t mebibytes = DIVIDE_UP(size, 1 << 20);
    if (size > MIN(gpu->card.largest_buffer, gpu->card.memory_bytes)) {
        return FAIL(error, TL_ERR_MEMORY, "%zu MiB are more than one buffer of the GPU holds",
                    mebibytes);
    }
    out->size = size;
    const VkResult result = fill(out, gpu, use);
    if (result != VK_SUCCESS) {
        gpu_buffer_free(out, gpu);
        char doing[96];
        snprintf(doing, sizeof doing, "taking %zu MiB more of the %zu that the card has", mebibytes,
                 (size_t)(gpu->card.memory_bytes >> 20));
        return vulkan_check(result, doing, error);
    }
    const VkBufferDeviceAddressInfo of = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                          .buffer = out->handle};
    out->address = gpu->vk.GetBufferDeviceAddress(gpu->device, &of);
    return TL_OK;
}

void gpu_buffer_free(gpu_buffer *self, const gpu_context *gpu) {
    if (self->handle) {
        gpu->vk.DestroyBuffer(gpu->device, self->handle, NULL);
        gpu->vk.FreeMemory(gpu->device, self->memory, NULL);
    }
    *self = (gpu_buffer){0};
}
