// A safetensors file starts with the size of a JSON object that says where each tensor lies.
#include "format/safetensors_writer.h"

#include <inttypes.h>
#include <string.h>

static bool append_tensor(buffer *out, const tensor *item, uint64_t offset) {
    static const char *const names[] = {
        [BLOCK_F32] = "F32", [BLOCK_F16] = "F16", [BLOCK_BF16] = "BF16"};
    bool fits =
        buffer_printf(out, ",\"%s\":{\"dtype\":\"%s\",\"shape\":[", item->name, names[item->type]);
    for (int i = 0; fits && i < item->rank; i++) {
        fits = buffer_printf(out, "%s%" PRIu64, i > 0 ? "," : "", item->shape[i]);
    }
    return fits && buffer_printf(out, "],\"data_offsets\":[%" PRIu64 ",%" PRIu64 "]}", offset,
                                 offset + item->size);
}

tl_status safetensors_header(buffer *out, const tensor_list *tensors, tl_error *error) {
    uint64_t size = 0;
    bool fits = buffer_append(out, &size, sizeof size) &&
                buffer_append_text(out, "{\"__metadata__\":{\"format\":\"pt\"}");
    uint64_t offset = 0;
    for (size_t i = 0; fits && i < tensors->count; i++) {
        fits = append_tensor(out, &tensors->items[i], offset);
        offset += tensors->items[i].size;
    }
    // Spaces align the data.
    if (!fits || !buffer_printf(out, "}%*s", (int)(7 - out->size % 8), "")) {
        return FAIL_MEMORY(error);
    }
    size = out->size - sizeof size;
    memcpy(out->data, &size, sizeof size);
    return TL_OK;
}
