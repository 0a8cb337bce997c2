// What the readers of a tokenizer.json's components share. Each section has a table of types.
#ifndef TOKENIZER_JSON_READER_H
#define TOKENIZER_JSON_READER_H

#include "tokenizer/json_fields.h"
#include "tokenizer/pipeline.h"

typedef struct component_reader {
    tl_tokenizer *tokenizer;
    stage_list *stages;  // of the section that is being read
    bool fused;          // the decoder has joined the tokens into one text
    tl_error *error;
} component_reader;

typedef struct component_type {
    const char *name;
    tl_status (*read)(component_reader *self, const json_t *component);
    stage_kind kind;  // with no `read`, the component is one stage of this kind
    bool per_token;   // a decoder that cannot run once the tokens are joined
} component_type;

// Each ends with a row that has no name.
extern const component_type normalizer_types[];
extern const component_type pre_tokenizer_types[];
extern const component_type post_processor_types[];
extern const component_type decoder_types[];

static inline tl_status component_add(component_reader *self, stage step) {
    return stage_list_add(self->stages, step, self->error);
}

tl_status component_pattern(component_reader *self, const json_t *component, pattern *out);
tl_status component_replace(component_reader *self, const json_t *component);

enum { PREPEND_ALWAYS, PREPEND_FIRST, PREPEND_NEVER };

// The fields of the Metaspace pre-tokenizer and decoder.
tl_status component_space_mark(component_reader *self, const json_t *component, const char **mark,
                               size_t *scheme);

#endif
