// Walks the sections of components, and reads the fields that several types share.
#include "tokenizer/json_components.h"

#include <string.h>

#include "base/sizes.h"
#include "tokenizer/json_reader.h"

enum { MAX_SEQUENCE_DEPTH = 16 };

tl_status component_pattern(component_reader *self, const json_t *component, pattern *out) {
    const json_t *holder = field_get(component, "pattern");
    const bool is_regex = field_get(holder, "Regex") != NULL;
    const fragment source = fragment_of_json(field_get(holder, is_regex ? "Regex" : "String"));
    if (source.size == 0) {
        return FAIL(self->error, TL_ERR_FORMAT,
                    "\"pattern\" must hold a \"String\" or a \"Regex\" that is not empty");
    }
    *out = (pattern){.source = source.data, .size = source.size, .is_regex = is_regex};
    return TL_OK;
}

tl_status component_replace(component_reader *self, const json_t *component) {
    fragment text;
    TRY(field_text(&text, component, "content", self->error));
    stage step = {.kind = STAGE_REPLACE, .text = text.data, .text_size = text.size};
    TRY(component_pattern(self, component, &step.pattern));
    return component_add(self, step);
}

tl_status component_space_mark(component_reader *self, const json_t *component, const char **mark,
                               size_t *scheme) {
    static const char *const schemes[] = {"always", "first", "never", NULL};
    fragment text;
    TRY(field_text(&text, component, "replacement", self->error));
    if (text.data[0] == '\0') {
        return FAIL(self->error, TL_ERR_FORMAT, "\"replacement\" is empty");
    }
    *mark = text.data;
    if (field_get(component, "prepend_scheme")) {
        return field_choice(scheme, component, "prepend_scheme", schemes, self->error);
    }
    bool add_prefix_space = true;  // the field of older files
    TRY(field_flag(&add_prefix_space, component, "add_prefix_space", self->error));
    *scheme = add_prefix_space ? PREPEND_ALWAYS : PREPEND_NEVER;
    return TL_OK;
}

// Both would see what the pipeline never builds: GPT-2's alphabet, or the whole text at once.
static tl_status check_order(const component_reader *self, const component_type *type) {
    const tl_tokenizer *tokenizer = self->tokenizer;
    if (self->stages == &tokenizer->pre_tokenizer && tokenizer->tokens.byte_level) {
        return FAIL(self->error, TL_ERR_UNSUPPORTED, "not supported after ByteLevel");
    }
    if (type->per_token && self->fused) {
        return FAIL(self->error, TL_ERR_UNSUPPORTED, "not supported after Fuse or ByteLevel");
    }
    return TL_OK;
}

static tl_status read_component(component_reader *self, const component_type *types,
                                const char *name, const json_t *component) {
    for (const component_type *type = types; type->name; type++) {
        if (strcmp(type->name, name) != 0) {
            continue;
        }
        tl_status status = check_order(self, type);
        if (status == TL_OK) {
            status = type->read ? type->read(self, component)
                                : component_add(self, (stage){.kind = type->kind});
        }
        if (status != TL_OK) {
            error_prefix(self->error, "%s", name);
        }
        return status;
    }
    return FAIL(self->error, TL_ERR_UNSUPPORTED, "type \"%.80s\" is not supported", name);
}

// Reads the leaves of nested Sequences in order. `members` is the key of a Sequence's list.
static tl_status read_section(component_reader *self, const json_t *component,
                              const component_type *types, const char *members) {
    struct {
        json_t *list;
        size_t next;
    } open[MAX_SEQUENCE_DEPTH];
    size_t depth = 0;
    while (component) {
        fragment name;
        TRY(field_text(&name, component, "type", self->error));
        if (strcmp(name.data, "Sequence") != 0) {
            TRY(read_component(self, types, name.data, component));
        } else if (depth == MAX_SEQUENCE_DEPTH) {
            return FAIL(self->error, TL_ERR_LIMIT, "Sequences nest past the limit of %d",
                        MAX_SEQUENCE_DEPTH);
        } else {
            TRY(field_array(&open[depth].list, component, members, self->error));
            open[depth++].next = 0;
        }
        while (depth > 0 && open[depth - 1].next == json_array_size(open[depth - 1].list)) {
            depth--;
        }
        component = depth > 0 ? json_array_get(open[depth - 1].list, open[depth - 1].next++) : NULL;
    }
    return TL_OK;
}

// A byte-level vocabulary holds bytes already, so it can only be decoded as bytes. Any other
// without a decoder has its tokens joined by spaces.
static tl_status settle_decoder(tl_tokenizer *self, const json_t *root, tl_error *error) {
    if (self->tokens.byte_level && self->decoder.count > 0) {
        return FAIL(error, TL_ERR_UNSUPPORTED,
                    "decoder: only ByteLevel is supported with a ByteLevel pre-tokenizer");
    }
    if (self->dropped.first_token_as_spelt && self->decoder.count > 1) {
        return FAIL(error, TL_ERR_UNSUPPORTED, "decoder: WordPiece is supported only on its own");
    }
    if (self->tokens.byte_level || field_get(root, "decoder")) {
        return TL_OK;
    }
    self->dropped.spaces = 1;
    return stage_list_add(&self->decoder, stage_prepend(" "), error);
}

tl_status json_read_components(tl_tokenizer *self, const json_t *root, tl_error *error) {
    const struct {
        const char *name;
        const char *members;
        const component_type *types;
        stage_list *stages;
    } sections[] = {
        {"normalizer", "normalizers", normalizer_types, &self->normalizer},
        {"pre_tokenizer", "pretokenizers", pre_tokenizer_types, &self->pre_tokenizer},
        {"post_processor", "processors", post_processor_types, NULL},
        {"decoder", "decoders", decoder_types, &self->decoder},
    };
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        component_reader state = {.tokenizer = self, .stages = sections[i].stages, .error = error};
        const char *name = sections[i].name;
        const tl_status status =
            read_section(&state, field_get(root, name), sections[i].types, sections[i].members);
        if (status != TL_OK) {
            error_prefix(error, "%s", name);
            return status;
        }
    }
    return settle_decoder(self, root, error);
}
