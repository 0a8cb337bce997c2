// The open files of a model: its settings and its tensors, whichever format holds them.
#ifndef MODEL_SOURCE_H
#define MODEL_SOURCE_H

#include "format/gguf_split.h"
#include "format/safetensors.h"
#include "model/metadata.h"

typedef enum source_format { SOURCE_FOLDER, SOURCE_GGUF, SOURCE_FORMAT_COUNT } source_format;

typedef struct model_source {
    const char *path;
    source_format format;
    metadata config;      // config.json, or the GGUF header
    metadata generation;  // generation_config.json if there is one, or else the same as `config`
    bool has_adapter;     // beside the weights, where transformers would apply it
    const tensor_list *tensors;
    gguf_file gguf;  // the first, if there are several
    gguf_split split;
    safetensors shards;
    arena memory;
} model_source;

// `path` must outlive the source, which must not move. Call source_close even after a failure.
tl_status source_open(model_source *out, const char *path, tl_error *error);

void source_close(model_source *self);

#endif
