// Vulkan's functions, from a loader that is opened at run time.
#ifndef GPU_LOADER_H
#define GPU_LOADER_H

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include "base/error.h"

#define VULKAN_FUNCTIONS(X)                   \
    X(AllocateCommandBuffers)                 \
    X(AllocateMemory)                         \
    X(BeginCommandBuffer)                     \
    X(BindBufferMemory)                       \
    X(CmdBindPipeline)                        \
    X(CmdCopyBuffer)                          \
    X(CmdDispatch)                            \
    X(CmdPipelineBarrier)                     \
    X(CmdPushConstants)                       \
    X(CreateBuffer)                           \
    X(CreateCommandPool)                      \
    X(CreateComputePipelines)                 \
    X(CreateDevice)                           \
    X(CreateFence)                            \
    X(CreatePipelineLayout)                   \
    X(CreateShaderModule)                     \
    X(DestroyBuffer)                          \
    X(DestroyCommandPool)                     \
    X(DestroyDevice)                          \
    X(DestroyFence)                           \
    X(DestroyInstance)                        \
    X(DestroyPipeline)                        \
    X(DestroyPipelineLayout)                  \
    X(DestroyShaderModule)                    \
    X(EndCommandBuffer)                       \
    X(EnumeratePhysicalDevices)               \
    X(FreeMemory)                             \
    X(GetBufferDeviceAddress)                 \
    X(GetBufferMemoryRequirements)            \
    X(GetDeviceQueue)                         \
    X(GetFenceStatus)                         \
    X(GetPhysicalDeviceFeatures2)             \
    X(GetPhysicalDeviceMemoryProperties)      \
    X(GetPhysicalDeviceProperties)            \
    X(GetPhysicalDeviceProperties2)           \
    X(GetPhysicalDeviceQueueFamilyProperties) \
    X(MapMemory)                              \
    X(QueueSubmit)                            \
    X(ResetFences)                            \
    X(WaitForFences)

typedef struct vulkan {
    VkInstance instance;
#define DECLARE_FUNCTION(name) PFN_vk##name name;
    VULKAN_FUNCTIONS(DECLARE_FUNCTION)
#undef DECLARE_FUNCTION
} vulkan;

// Fails with TL_ERR_UNSUPPORTED without a loader or a driver.
tl_status vulkan_open(vulkan *out, tl_error *error);

// Safe on a zeroed struct.
void vulkan_close(vulkan *self);

// TL_OK for VK_SUCCESS. `doing` follows "while", as in "starting".
tl_status vulkan_check(VkResult result, const char *doing, tl_error *error);

#endif
