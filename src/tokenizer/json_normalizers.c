// The normalizers of a tokenizer.json, as stages.
#include <stdlib.h>

#include "base/base64.h"
#include "tokenizer/character_map.h"
#include "tokenizer/json_reader.h"

static tl_status read_prepend(component_reader *self, const json_t *component) {
    fragment text;
    TRY(field_text(&text, component, "prepend", self->error));
    return component_add(self,
                         (stage){.kind = STAGE_PREPEND, .text = text.data, .text_size = text.size});
}

static tl_status read_bert(component_reader *self, const json_t *component) {
    bert_normalizer steps = {.clean = true, .space_ideographs = true, .lowercase = true};
    TRY(field_flag(&steps.clean, component, "clean_text", self->error));
    TRY(field_flag(&steps.space_ideographs, component, "handle_chinese_chars", self->error));
    TRY(field_flag(&steps.lowercase, component, "lowercase", self->error));
    steps.strip_accents = steps.lowercase;
    TRY(field_flag(&steps.strip_accents, component, "strip_accents", self->error));
    return stage_list_add_bert_normalizer(self->stages, steps, self->error);
}

static tl_status read_strip(component_reader *self, const json_t *component) {
    bool left = true;
    bool right = true;
    TRY(field_flag(&left, component, "strip_left", self->error));
    TRY(field_flag(&right, component, "strip_right", self->error));
    if (left) {
        TRY(component_add(self, (stage){.kind = STAGE_STRIP_LEFT}));
    }
    return right ? component_add(self, (stage){.kind = STAGE_STRIP_RIGHT}) : TL_OK;
}

static tl_status read_precompiled(component_reader *self, const json_t *component) {
    fragment text;
    TRY(field_text(&text, component, "precompiled_charsmap", self->error));
    char *bytes = malloc(text.size + 1);
    if (!bytes) {
        return FAIL_MEMORY(self->error);
    }
    fragment map = {.data = bytes};
    const tl_status status =
        base64_read(bytes, &map.size, text.data, text.size)
            ? character_map_add(self->stages, STAGE_MAP_GRAPHEMES, map, self->error)
            : FAIL(self->error, TL_ERR_FORMAT, "\"precompiled_charsmap\" is not base64");
    free(bytes);
    return status;
}

const component_type normalizer_types[] = {
    {.name = "BertNormalizer", .read = read_bert},
    {.name = "Lowercase", .kind = STAGE_LOWERCASE},
    {.name = "NFC", .kind = STAGE_NFC},
    {.name = "NFD", .kind = STAGE_NFD},
    {.name = "NFKC", .kind = STAGE_NFKC},
    {.name = "NFKD", .kind = STAGE_NFKD},
    {.name = "Nmt", .kind = STAGE_NMT_CLEAN},
    {.name = "Precompiled", .read = read_precompiled},
    {.name = "Prepend", .read = read_prepend},
    {.name = "Replace", .read = component_replace},
    {.name = "Strip", .read = read_strip},
    {.name = "StripAccents", .kind = STAGE_STRIP_MARKS},
    {0},
};
