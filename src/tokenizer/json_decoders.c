// The decoders of a tokenizer.json, as stages and as what the start of a text drops.
#include <string.h>

#include "tokenizer/json_reader.h"

static tl_status read_byte_level(component_reader *self, const json_t *component) {
    (void)component;
    self->fused = true;
    return self->tokenizer->tokens.byte_level
               ? TL_OK
               : component_add(self, (stage){.kind = STAGE_BYTE_LEVEL});
}

static tl_status read_replace(component_reader *self, const json_t *component) {
    if (field_get(field_get(component, "pattern"), "Regex")) {
        return FAIL(self->error, TL_ERR_UNSUPPORTED, "a \"Regex\" is not supported");
    }
    return component_replace(self, component);
}

static tl_status read_metaspace(component_reader *self, const json_t *component) {
    const char *mark = NULL;
    size_t scheme = 0;
    TRY(component_space_mark(self, component, &mark, &scheme));
    self->tokenizer->dropped.first_token_spaces = scheme != PREPEND_NEVER;
    return component_add(self, stage_replace(mark, " "));
}

static tl_status read_fuse(component_reader *self, const json_t *component) {
    (void)component;
    self->fused = true;
    return TL_OK;
}

static tl_status read_strip(component_reader *self, const json_t *component) {
    fragment content;
    size_t start = 0;
    size_t stop = 0;
    TRY(field_text(&content, component, "content", self->error));
    TRY(field_count(&start, component, "start", self->error));
    TRY(field_count(&stop, component, "stop", self->error));
    if (!self->fused || strcmp(content.data, " ") != 0 || stop != 0) {
        return FAIL(self->error, TL_ERR_UNSUPPORTED,
                    "only the stripping of leading spaces after Fuse is supported");
    }
    self->tokenizer->dropped.spaces += start;
    return TL_OK;
}

static tl_status read_word_piece(component_reader *self, const json_t *component) {
    fragment prefix = {.data = WORDPIECE_PREFIX, .size = strlen(WORDPIECE_PREFIX)};
    if (field_get(component, "prefix")) {
        TRY(field_text(&prefix, component, "prefix", self->error));
    }
    stage step = {
        .kind = STAGE_WORD_PIECE, .text = prefix.data, .text_size = prefix.size, .cleanup = true};
    TRY(field_flag(&step.cleanup, component, "cleanup", self->error));
    self->tokenizer->dropped.first_token_as_spelt = true;
    return component_add(self, step);
}

const component_type decoder_types[] = {
    {.name = "ByteFallback", .kind = STAGE_BYTE_FALLBACK, .per_token = true},
    {.name = "ByteLevel", .read = read_byte_level, .per_token = true},
    {.name = "Fuse", .read = read_fuse},
    {.name = "Metaspace", .read = read_metaspace, .per_token = true},
    {.name = "Replace", .read = read_replace, .per_token = true},
    {.name = "Strip", .read = read_strip},
    {.name = "WordPiece", .read = read_word_piece, .per_token = true},
    {0},
};
