// The adapters of the option `lora`: an engine loads them, and each request runs with one or none.
#ifndef DECODE_ADAPTERS_H
#define DECODE_ADAPTERS_H

#include "decode/options.h"
#include "decode/prefixes.h"
#include "model/adapter_packed.h"
#include "model/forward.h"

typedef struct loaded_adapter {
    char *name;  // NULL for the default
    packed_adapter packed;
    prefix_children roots;  // of its own tree in the prefix cache
} loaded_adapter;

// Starts as {0}, and changes no more once loaded, but for the roots.
typedef struct adapter_set {
    loaded_adapter *items;
    size_t count;
    loaded_adapter *fallback;  // for what picks none; NULL is the model alone
    json_t *given;             // the option, as the engine had it
} adapter_set;

// Call adapters_free even after a failure.
tl_status adapters_load(adapter_set *self, const tl_model *model, struct device *on,
                        const tl_options *options, tl_error *error);
void adapters_free(adapter_set *self);

// The one that a request's options name, or else the fallback. Reads no file.
tl_status adapters_pick(loaded_adapter **out, const adapter_set *self, const tl_options *options,
                        tl_error *error);

static inline const low_rank *adapter_updates(const loaded_adapter *chosen) {
    return chosen ? chosen->packed.updates : NULL;
}

static inline void rows_adapt(row *rows, int count, const loaded_adapter *chosen) {
    for (int i = 0; i < count; i++) {
        rows[i].adapter = adapter_updates(chosen);
    }
}

#endif
