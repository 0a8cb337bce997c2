// Opens Vulkan, and puts its failures into words.
#include "gpu/loader.h"

#include "base/dynamic.h"

tl_status vulkan_open(vulkan *out, tl_error *error) {
    *out = (vulkan){0};
    dynamic_function found = NULL;
    if (dynamic_find(&found, "libvulkan.so.1", "vkGetInstanceProcAddr", error) != TL_OK) {
        error_prefix(error, "install the Vulkan loader (libvulkan1) and the GPU's driver");
        return TL_ERR_UNSUPPORTED;
    }
    const PFN_vkGetInstanceProcAddr find = (PFN_vkGetInstanceProcAddr)found;
    const VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                           .pEngineName = "tokenloom",
                                           .apiVersion = VK_API_VERSION_1_3};
    const VkInstanceCreateInfo wanted = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                         .pApplicationInfo = &application};
    const PFN_vkCreateInstance create = (PFN_vkCreateInstance)find(NULL, "vkCreateInstance");
    VkInstance instance = NULL;
    const VkResult result = create(&wanted, NULL, &instance);
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER) {
        return FAIL(error, TL_ERR_UNSUPPORTED, "no Vulkan driver is installed");
    }
    TRY(vulkan_check(result, "starting Vulkan", error));
    out->instance = instance;
#define FIND_FUNCTION(name) out->name = (PFN_vk##name)find(instance, "vk" #name);
    VULKAN_FUNCTIONS(FIND_FUNCTION)
    if (!out->GetBufferDeviceAddress) {  // the newest of them
        vulkan_close(out);
        return FAIL(error, TL_ERR_UNSUPPORTED, "the Vulkan loader is older than version 1.2");
    }
    return TL_OK;
}

void vulkan_close(vulkan *self) {
    if (self->instance) {
        self->DestroyInstance(self->instance, NULL);
    }
    self->instance = NULL;
}

tl_status vulkan_check(VkResult result, const char *doing, tl_error *error) {
    switch (result) {
        case VK_SUCCESS:
            return TL_OK;
        case VK_ERROR_OUT_OF_HOST_MEMORY:
            return FAIL(error, TL_ERR_MEMORY, "out of memory while %s", doing);
        case VK_ERROR_OUT_OF_DEVICE_MEMORY:
            return FAIL(error, TL_ERR_MEMORY, "out of GPU memory while %s", doing);
        case VK_ERROR_DEVICE_LOST:
            return FAIL(error, TL_ERR_DEVICE,
                        "the GPU was lost while %s (reset, removed, or too long on one pass); "
                        "start again, perhaps with a lower batch_size",
                        doing);
        default:
            return FAIL(error, TL_ERR_DEVICE, "the Vulkan driver gave error %d while %s", result,
                        doing);
    }
}
