// An adapter in the form that the forward function reads.
#ifndef MODEL_ADAPTER_PACKED_H
#define MODEL_ADAPTER_PACKED_H

#include "model/model.h"

struct adapter;
struct device;

typedef struct packed_adapter {
    low_rank *updates;  // what a row takes as its adapter
    uint64_t identity;  // of all that it computes
    region memory;
} packed_adapter;

// `out` does not refer to `source`.
tl_status adapter_pack(packed_adapter *out, const struct adapter *source, tl_error *error);

tl_status adapter_hold(const packed_adapter *self, const tl_model *model, struct device *on,
                       tl_error *error);

// Safe on a zeroed struct.
void adapter_free_packed(packed_adapter *self);

// Both copy a part of the model, with the updates that any of `count` rows' adapters have for it.
// The copy points to `adapters`, whose rows may then be dropped as those of the pass are.
layer adapted_layer(const tl_model *model, int index, const low_rank *const *adapters, int count);
linear adapted_output(const tl_model *model, const low_rank *const *adapters, int count);

#endif
