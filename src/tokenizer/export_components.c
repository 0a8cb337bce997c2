// The sections of a tokenizer.json around its model. Those that came from one are written as they
// were read, templates for pairs included; the stages of other sources are translated.
#include <string.h>

#include "base/sizes.h"
#include "tokenizer/characters.h"
#include "tokenizer/export.h"

static json_t *plain(const char *type) {
    return json_pack("{ss}", "type", type);
}

static json_t *byte_level(bool prefix_space, bool splits, bool trims) {
    return json_pack("{ss sb sb sb}", "type", "ByteLevel", "add_prefix_space", prefix_space,
                     "trim_offsets", trims, "use_regex", splits);
}

// One of its steps, since two have no component of their own.
static json_t *bert_step(stage_kind kind) {
    return json_pack("{ss sb sb sb sb}", "type", "BertNormalizer", "clean_text",
                     kind == STAGE_BERT_CLEAN, "handle_chinese_chars",
                     kind == STAGE_SPACE_IDEOGRAPHS, "strip_accents",
                     kind == STAGE_STRIP_NONSPACING, "lowercase", false);
}

static json_t *pattern_of(const stage *step) {
    return json_pack("{ss%}", step->pattern.is_regex ? "Regex" : "String", step->pattern.source,
                     step->pattern.size);
}

static json_t *split_of(const stage *step) {
    if (step->delimits) {
        return step->delimits == character_is_space
                   ? plain("WhitespaceSplit")
                   : json_pack("{ss ss}", "type", "Punctuation", "behavior", "Isolated");
    }
    return json_pack("{ss so ss sb}", "type", "Split", "pattern", pattern_of(step), "behavior",
                     "Isolated", "invert", false);
}

static tl_status append_stage(exporter *self, json_t *list, const stage *step) {
    static const char *const names[] = {
        [STAGE_NFC] = "NFC",
        [STAGE_NFD] = "NFD",
        [STAGE_LOWERCASE] = "Lowercase",
        [STAGE_BYTE_FALLBACK] = "ByteFallback",
    };
    switch (step->kind) {
        case STAGE_NFC:
        case STAGE_NFD:
        case STAGE_LOWERCASE:
        case STAGE_BYTE_FALLBACK:
            return export_append(self, list, plain(names[step->kind]));
        case STAGE_BERT_CLEAN:
        case STAGE_SPACE_IDEOGRAPHS:
        case STAGE_STRIP_NONSPACING:
            return export_append(self, list, bert_step(step->kind));
        case STAGE_PREPEND:
            return export_append(self, list,
                                 json_pack("{ss ss}", "type", "Prepend", "prepend", step->text));
        case STAGE_REPLACE:
            return export_append(self, list,
                                 json_pack("{ss so ss}", "type", "Replace", "pattern",
                                           pattern_of(step), "content", step->text));
        case STAGE_SPLIT:
            return export_append(self, list, split_of(step));
        case STAGE_MAP_PREFIXES:
            return FAIL_INEXPRESSIBLE(self->error,
                                      "`tokenizers` would apply the precompiled character map by "
                                      "graphemes, and so give other ids");
        default:
            return FAIL_INEXPRESSIBLE(self->error, "a step of kind %d has no component",
                                      step->kind);
    }
}

// Gives the list of a new Sequence that holds the first `count` stages.
static tl_status set_sequence(exporter *self, json_t *root, const char *section,
                              const char *members, const stage *stages, size_t count,
                              json_t **list) {
    json_t *sequence = json_pack("{ss s[]}", "type", "Sequence", members);
    TRY(export_set(self, root, section, sequence));
    *list = json_object_get(sequence, members);
    for (size_t i = 0; i < count; i++) {
        TRY(append_stage(self, *list, &stages[i]));
    }
    return TL_OK;
}

static tl_status set_normalizer(exporter *self, json_t *root) {
    const stage_list *stages = &self->tokenizer->normalizer;
    json_t *list = NULL;
    return stages->count == 0 ? TL_OK
                              : set_sequence(self, root, "normalizer", "normalizers", stages->items,
                                             stages->count, &list);
}

// ByteLevel comes last, and stands for a closing prefix space and GPT-2's pattern too.
static tl_status set_pre_tokenizer(exporter *self, json_t *root) {
    const stage *stages = self->tokenizer->pre_tokenizer.items;
    size_t count = self->tokenizer->pre_tokenizer.count;
    const bool bytes = self->tokens->byte_level;
    if (count == 0 && !bytes) {
        return TL_OK;
    }
    const bool splits =
        bytes && count > 0 && strcmp(stages[count - 1].pattern.source, GPT2_PATTERN) == 0;
    count -= splits;
    const bool prefix_space = count > 0 && stages[0].kind == STAGE_PREPEND;
    if (prefix_space && count > 1) {
        return FAIL_INEXPRESSIBLE(self->error, "add_prefix_space goes only with GPT-2's pattern");
    }
    json_t *list = NULL;
    TRY(set_sequence(self, root, "pre_tokenizer", "pretokenizers", stages, count - prefix_space,
                     &list));
    return bytes ? export_append(self, list, byte_level(prefix_space, splits, false)) : TL_OK;
}

static tl_status append_markers(exporter *self, json_t *processor, json_t *items,
                                const token_list *markers, int type) {
    for (size_t i = 0; i < markers->count; i++) {
        const char *name = NULL;
        TRY(export_spelling(self, markers->items[i], &name));
        TRY(export_set(
            self, json_object_get(processor, "special_tokens"), name,
            json_pack("{ss s[i] s[s]}", "id", name, "ids", markers->items[i], "tokens", name)));
        TRY(export_append(self, items,
                          json_pack("{s{ss si}}", "SpecialToken", "id", name, "type_id", type)));
    }
    return TL_OK;
}

// `type` is 1 for the second text of a pair, which in BERT has no [CLS].
static tl_status append_text(exporter *self, json_t *processor, const char *form, int type) {
    json_t *items = json_object_get(processor, form);
    if (type == 0 || self->tokenizer->kind != MODEL_WORDPIECE) {
        TRY(append_markers(self, processor, items, &self->tokenizer->prefix, type));
    }
    TRY(export_append(
        self, items, json_pack("{s{ss si}}", "Sequence", "id", type ? "B" : "A", "type_id", type)));
    return append_markers(self, processor, items, &self->tokenizer->suffix, type);
}

static tl_status set_post_processor(exporter *self, json_t *root) {
    if (self->tokenizer->prefix.count + self->tokenizer->suffix.count == 0) {
        return TL_OK;
    }
    json_t *processor = json_pack("{ss s[] s[] s{}}", "type", "TemplateProcessing", "single",
                                  "pair", "special_tokens");
    TRY(export_set(self, root, "post_processor", processor));
    TRY(append_text(self, processor, "single", 0));
    TRY(append_text(self, processor, "pair", 0));
    return append_text(self, processor, "pair", 1);
}

static tl_status set_decoder(exporter *self, json_t *root) {
    const stage_list *stages = &self->tokenizer->decoder;
    if (self->tokens->byte_level) {
        return export_set(self, root, "decoder", byte_level(false, true, false));
    }
    json_t *list = NULL;
    TRY(set_sequence(self, root, "decoder", "decoders", stages->items, stages->count, &list));
    TRY(export_append(self, list, plain("Fuse")));
    return export_append(self, list,
                         json_pack("{ss ss si si}", "type", "Strip", "content", " ", "start",
                                   (int)self->tokenizer->dropped.spaces, "stop", 0));
}

tl_status export_components(exporter *self, json_t *root) {
    static const struct {
        const char *name;
        tl_status (*translate)(exporter *self, json_t *root);
    } sections[] = {
        {"normalizer", set_normalizer},
        {"pre_tokenizer", set_pre_tokenizer},
        {"post_processor", set_post_processor},
        {"decoder", set_decoder},
    };
    const json_t *original = self->tokenizer->sections;
    const stage *glue = &self->tokenizer->decoder.items[0];
    const bool glues = self->tokenizer->decoder.count > 0 && glue->kind == STAGE_WORD_PIECE;
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        const json_t *section = json_object_get(original, sections[i].name);
        TRY(export_set(self, root, sections[i].name,
                       section ? json_deep_copy(section) : json_null()));
        if (glues && sections[i].translate == set_decoder) {  // an option may have set its prefix
            TRY(export_set(self, root, "decoder",
                           json_pack("{ss ss sb}", "type", "WordPiece", "prefix", glue->text,
                                     "cleanup", glue->cleanup)));
        } else if (!original) {
            TRY(sections[i].translate(self, root));
        }
    }
    return TL_OK;
}
