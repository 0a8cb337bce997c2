// Describes the devices that an engine can run on.
#include "base/json_checked.h"
#include "base/system.h"
#include "gpu/gpu.h"
#include "tokenloom/engine.h"

static tl_status list_devices(json_t *devices, json_t *notes) {
    const kernels *best = NULL;
    TRY(kernels_choose(&best, "auto", NULL));
    json_t *name = json_sprintf("%s, %d threads", best->name, system_default_threads());
    json_t *cpu = json_pack("{ss so ss sI sn}", "device", "cpu", "name", name, "kind", "cpu",
                            "memory_bytes", (json_int_t)system_memory(""), "lacks");
    if (json_array_append_new(devices, cpu) != 0) {
        return TL_ERR_MEMORY;
    }
    tl_error why;
    const tl_status status = gpu_describe(devices, &why);
    if (status == TL_OK || status == TL_ERR_MEMORY) {
        return status;
    }
    return json_array_append_new(notes, json_string(why.message)) == 0 ? TL_OK : TL_ERR_MEMORY;
}

tl_status tl_devices_describe(char **json, tl_error *error) {
    json_t *all = json_pack("{s[] s[]}", "devices", "notes");
    const bool listed = all && list_devices(json_object_get(all, "devices"),
                                            json_object_get(all, "notes")) == TL_OK;
    *json = listed ? json_text(all, 0) : NULL;
    json_decref(all);
    return *json ? TL_OK : FAIL_MEMORY(error);
}
