// What the steps of a conversion share.
#ifndef MODEL_CONVERT_CONVERSION_H
#define MODEL_CONVERT_CONVERSION_H

#include "base/disk.h"
#include "format/gguf_writer.h"
#include "model/adapter.h"
#include "model/plan.h"
#include "tokenloom/convert.h"

// The placements that fill one tensor of the output. A tensor that has `data` has none.
typedef struct tensor_recipe {
    const placement *places;
    int count;
} tensor_recipe;

typedef struct conversion {
    model_plan plan;  // whose matrices have the types to be written
    load_settings settings;
    tl_convert_options options;
    const char *path;  // of the output
    source_format format;
    tensor_list tensors;     // of the output, in its order
    tensor_recipe *recipes;  // for each of those
    buffer header;           // of the file that holds them
    adapter *merged;         // or NULL
    bool untied;             // by merging
    tl_error *error;
} conversion;

// Fails with TL_ERR_UNSUPPORTED, naming the input.
#define FAIL_CANNOT_HOLD(self, text, ...) \
    FAIL((self)->error, TL_ERR_UNSUPPORTED, "%s: " text, (self)->plan.source.path, __VA_ARGS__)

void conversion_note(const conversion *self, const char *line);

// Reads the model's tokenizer and chat template. A model that has no tokenizer at all gives a note.
tl_status conversion_read_text(conversion *self);

// Fills `tensors` and `recipes`.
tl_status conversion_list_tensors(conversion *self);

// Where the rows of a placement go in their tensor of the output, as if that were the source.
placement conversion_target(const conversion *self, const tensor_recipe *recipe, int index);

// Reads the adapter to merge, before the matrices are given their types, and checks it after.
tl_status conversion_read_adapter(conversion *self);
tl_status conversion_check_merge(const conversion *self);

// What is merged into a placement, or NULL.
const adapter_module *conversion_module(const conversion *self, const placement *place);

// A merged row in its matrix's type. It lies in the scratch, whose start is then free for a row of
// floats.
size_t conversion_merge_scratch(const placement *place);
const uint8_t *conversion_merge_row(const conversion *self, const placement *place,
                                    const adapter_module *module, int row, void *scratch);

// A disk_filler for a conversion: appends the header and every tensor.
tl_status conversion_stream(void *user, partial_file *file, tl_error *error);

// Each writes the whole output.
tl_status conversion_write_gguf(conversion *self);
tl_status conversion_write_folder(conversion *self);

// The architecture's keys, from a folder.
tl_status conversion_put_settings(const conversion *self, gguf_writer *keys);

// Fills the object of config.json, from a GGUF file.
tl_status conversion_set_config(const conversion *self, json_t *root);

#endif
