// Stands in for this folder in a build without Vulkan.
#include "gpu/gpu.h"

static const char REASON[] = "this build has no Vulkan back end (TOKENLOOM_VULKAN)";

tl_status gpu_device_new(device **out, const device_settings *settings, tl_error *error) {
    (void)out;
    return FAIL(error, TL_ERR_UNSUPPORTED, "device %s: %s", settings->name, REASON);
}

tl_status gpu_describe(json_t *list, tl_error *error) {
    (void)list;
    return FAIL(error, TL_ERR_UNSUPPORTED, "%s", REASON);
}
