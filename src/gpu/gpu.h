// The Vulkan device, as the layers above see it.
#ifndef GPU_GPU_H
#define GPU_GPU_H

#include <jansson.h>

#include "kernels/device.h"

// The settings' name is "vulkan" or "vulkan:N". Fails with TL_ERR_UNSUPPORTED if there is no such
// device or it lacks a feature, with TL_ERR_MEMORY, or with TL_ERR_DEVICE.
tl_status gpu_device_new(device **out, const device_settings *settings, tl_error *error);

// Appends an object for each device to `list`, as tl_devices_describe gives them. Fails with
// TL_ERR_UNSUPPORTED, saying why, if there is none.
tl_status gpu_describe(json_t *list, tl_error *error);

#endif
