// Lists, checks and chooses GPUs.
#include "gpu/cards.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "gpu/gpu.h"

enum { MOST_CARDS = 64, MOST_FAMILIES = 32, LEAST_THREADS = 512, LEAST_SHARED_BYTES = 32 << 10 };

static const struct {
    const char *name;
    int rank;
} KINDS[] = {
    [VK_PHYSICAL_DEVICE_TYPE_OTHER] = {"other", 1},
    [VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU] = {"integrated", 3},
    [VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU] = {"discrete", 4},
    [VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU] = {"virtual", 2},
    [VK_PHYSICAL_DEVICE_TYPE_CPU] = {"software", 0},
};

static void link_features(card_features *out) {
    *out = (card_features){
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, .pNext = &out->v11},
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, .pNext = &out->v12},
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, .pNext = &out->v13},
        {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, .pNext = NULL},
    };
}

#define NEEDED_FEATURES(X)           \
    X(core.features, shaderInt64)    \
    X(v11, storageBuffer16BitAccess) \
    X(v12, storageBuffer8BitAccess)  \
    X(v12, bufferDeviceAddress)      \
    X(v13, shaderIntegerDotProduct)  \
    X(v13, maintenance4)

void card_features_needed(card_features *out) {
    link_features(out);
#define SET_FEATURE(group, name) out->group.name = VK_TRUE;
    NEEDED_FEATURES(SET_FEATURE)
}

static const char *missing_feature(const vulkan *vk, const card *self) {
    card_features has;
    link_features(&has);
    vk->GetPhysicalDeviceFeatures2(self->handle, &has.core);
    const char *missing = NULL;
#define CHECK_FEATURE(group, name) missing = has.group.name ? missing : #name;
    NEEDED_FEATURES(CHECK_FEATURE)
    return missing;
}

static bool find_queue(const vulkan *vk, card *self) {
    VkQueueFamilyProperties families[MOST_FAMILIES];
    uint32_t count = MOST_FAMILIES;
    vk->GetPhysicalDeviceQueueFamilyProperties(self->handle, &count, families);
    for (self->queue_family = 0; self->queue_family < count; self->queue_family++) {
        if (families[self->queue_family].queueFlags & VK_QUEUE_COMPUTE_BIT) {
            return true;
        }
    }
    return false;
}

static const char *check(const vulkan *vk, card *self) {
    if (self->properties.apiVersion < VK_API_VERSION_1_3) {
        return "Vulkan 1.3";
    }
    VkPhysicalDeviceVulkan13Properties v13 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
    VkPhysicalDeviceVulkan11Properties v11 = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES, .pNext = &v13};
    VkPhysicalDeviceProperties2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       .pNext = &v11};
    vk->GetPhysicalDeviceProperties2(self->handle, &all);
    self->largest_buffer = MIN(v11.maxMemoryAllocationSize, v13.maxBufferSize);
    const VkPhysicalDeviceLimits *limits = &self->properties.limits;
    if (MIN(limits->maxComputeWorkGroupInvocations, limits->maxComputeWorkGroupSize[0]) <
        LEAST_THREADS) {
        return "workgroups of 512 threads";
    }
    if (limits->maxComputeSharedMemorySize < LEAST_SHARED_BYTES) {
        return "32 KiB of shared memory";
    }
    return find_queue(vk, self) ? missing_feature(vk, self) : "a compute queue";
}

static void examine(card *out, const vulkan *vk, VkPhysicalDevice handle) {
    *out = (card){.handle = handle};
    vk->GetPhysicalDeviceProperties(handle, &out->properties);
    if (out->properties.deviceType >= COUNT_OF(KINDS)) {
        out->properties.deviceType = VK_PHYSICAL_DEVICE_TYPE_OTHER;
    }
    out->is_software = out->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    vk->GetPhysicalDeviceMemoryProperties(handle, &out->memory);
    for (uint32_t i = 0; i < out->memory.memoryHeapCount; i++) {
        const VkMemoryHeap *heap = &out->memory.memoryHeaps[i];
        if (heap->flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) {
            out->memory_bytes = MAX(out->memory_bytes, heap->size);
        }
    }
    out->lacks = check(vk, out);
}

static tl_status list_handles(VkPhysicalDevice out[MOST_CARDS], uint32_t *count, const vulkan *vk,
                              tl_error *error) {
    *count = MOST_CARDS;
    const VkResult result = vk->EnumeratePhysicalDevices(vk->instance, count, out);
    // The loader gives that error when each of its drivers finds no card of its own.
    if (result == VK_ERROR_INITIALIZATION_FAILED || (result == VK_SUCCESS && *count == 0)) {
        return FAIL(error, TL_ERR_UNSUPPORTED, "no Vulkan driver finds a GPU");
    }
    return result == VK_INCOMPLETE ? TL_OK : vulkan_check(result, "listing the GPUs", error);
}

static bool is_better(const card *self, const card *other) {
    const int rank = KINDS[self->properties.deviceType].rank;
    const int other_rank = KINDS[other->properties.deviceType].rank;
    if (!self->lacks != !other->lacks) {
        return !self->lacks;
    }
    return rank != other_rank ? rank > other_rank : self->memory_bytes > other->memory_bytes;
}

tl_status card_choose(card *out, const vulkan *vk, const char *name, tl_error *error) {
    VkPhysicalDevice handles[MOST_CARDS];
    uint32_t count = 0;
    TRY(list_handles(handles, &count, vk, error));
    const char *colon = strchr(name, ':');
    const unsigned long index = colon ? strtoul(colon + 1, NULL, 10) : 0;
    if (index >= count) {
        return FAIL(error, TL_ERR_UNSUPPORTED,
                    "the last GPU is vulkan:%u; tokenloom inspect --devices lists them", count - 1);
    }
    examine(out, vk, handles[index]);
    for (uint32_t i = 1; !colon && i < count; i++) {
        card next;
        examine(&next, vk, handles[i]);
        *out = is_better(&next, out) ? next : *out;
    }
    if (out->lacks) {
        return FAIL(error, TL_ERR_UNSUPPORTED, "%s lacks %s; a newer driver may have it",
                    out->properties.deviceName, out->lacks);
    }
    return TL_OK;
}

static tl_status describe_all(json_t *list, const vulkan *vk, tl_error *error) {
    VkPhysicalDevice handles[MOST_CARDS];
    uint32_t count = 0;
    TRY(list_handles(handles, &count, vk, error));
    for (uint32_t i = 0; i < count; i++) {
        card it;
        examine(&it, vk, handles[i]);
        json_t *entry = json_pack("{so ss ss sI ss?}", "device", json_sprintf("vulkan:%u", i),  //
                                  "name", it.properties.deviceName,                             //
                                  "kind", KINDS[it.properties.deviceType].name,                 //
                                  "memory_bytes", (json_int_t)it.memory_bytes,                  //
                                  "lacks", it.lacks);
        if (json_array_append_new(list, entry) != 0) {
            return FAIL_MEMORY(error);
        }
    }
    return TL_OK;
}

tl_status gpu_describe(json_t *list, tl_error *error) {
    vulkan vk;
    TRY(vulkan_open(&vk, error));
    const tl_status status = describe_all(list, &vk, error);
    vulkan_close(&vk);
    return status;
}
