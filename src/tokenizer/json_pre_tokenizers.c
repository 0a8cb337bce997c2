// The pre-tokenizers of a tokenizer.json, as stages.
#include <string.h>

#include "tokenizer/character_tables.h"
#include "tokenizer/json_reader.h"

// Unicode's word characters (UTS #18, annex C): circled and squared letters are alphabetic too.
#define WORD_CHARACTERS                                                      \
    "\\p{L}\\p{M}\\p{Nd}\\p{Nl}\\p{Pc}\\x{200C}\\x{200D}\\x{24B6}-\\x{24E9}" \
    "\\x{1F130}-\\x{1F149}\\x{1F150}-\\x{1F169}\\x{1F170}-\\x{1F189}"

static tl_status read_byte_level(component_reader *self, const json_t *component) {
    bool add_prefix_space = true;
    bool use_regex = true;
    TRY(field_flag(&add_prefix_space, component, "add_prefix_space", self->error));
    TRY(field_flag(&use_regex, component, "use_regex", self->error));
    self->tokenizer->tokens.byte_level = true;
    if (add_prefix_space) {
        stage space = stage_prepend(" ");
        space.unless_present = true;
        TRY(component_add(self, space));
    }
    return use_regex ? component_add(self, stage_isolate(GPT2_PATTERN)) : TL_OK;
}

static tl_status read_digits(component_reader *self, const json_t *component) {
    bool individual = false;
    TRY(field_flag(&individual, component, "individual_digits", self->error));
    return component_add(self, stage_isolate(individual ? "\\p{N}" : "\\p{N}+"));
}

static tl_status read_behavior(component_reader *self, const json_t *component, stage *step) {
    static const char *const behaviors[] = {
        [SPLIT_ISOLATED] = "Isolated",
        [SPLIT_REMOVED] = "Removed",
        [SPLIT_MERGED_WITH_PREVIOUS] = "MergedWithPrevious",
        [SPLIT_MERGED_WITH_NEXT] = "MergedWithNext",
        [SPLIT_CONTIGUOUS] = "Contiguous",
        NULL,
    };
    size_t behavior = 0;
    TRY(field_choice(&behavior, component, "behavior", behaviors, self->error));
    step->behavior = (split_behavior)behavior;
    return TL_OK;
}

static tl_status read_split(component_reader *self, const json_t *component) {
    stage step = {.kind = STAGE_SPLIT};
    TRY(read_behavior(self, component, &step));
    TRY(field_flag(&step.invert, component, "invert", self->error));
    TRY(component_pattern(self, component, &step.pattern));
    return component_add(self, step);
}

static tl_status read_metaspace(component_reader *self, const json_t *component) {
    const char *mark = NULL;
    size_t scheme = 0;
    bool split = true;
    TRY(component_space_mark(self, component, &mark, &scheme));
    TRY(field_flag(&split, component, "split", self->error));
    TRY(component_add(self, stage_replace(" ", mark)));
    if (scheme != PREPEND_NEVER) {
        stage step = stage_prepend(mark);
        step.unless_present = true;
        step.first_only = scheme == PREPEND_FIRST;
        TRY(component_add(self, step));
    }
    const stage before_marks = {.kind = STAGE_SPLIT,
                                .pattern = {.source = mark, .size = strlen(mark)},
                                .behavior = SPLIT_MERGED_WITH_NEXT};
    return split ? component_add(self, before_marks) : TL_OK;
}

static tl_status read_bert(component_reader *self, const json_t *component) {
    (void)component;
    return stage_list_add_bert_splits(self->stages, self->error);
}

static tl_status read_punctuation(component_reader *self, const json_t *component) {
    stage step = {.kind = STAGE_SPLIT, .delimits = character_is_punctuation};
    if (field_get(component, "behavior")) {
        TRY(read_behavior(self, component, &step));
    }
    return component_add(self, step);
}

static tl_status read_whitespace(component_reader *self, const json_t *component) {
    (void)component;
    TRY(component_add(self, stage_remove(character_is_space)));
    return component_add(self, stage_isolate("[" WORD_CHARACTERS "]+"));
}

static tl_status read_whitespace_split(component_reader *self, const json_t *component) {
    (void)component;
    return component_add(self, stage_remove(character_is_space));
}

const component_type pre_tokenizer_types[] = {
    {.name = "BertPreTokenizer", .read = read_bert},
    {.name = "ByteLevel", .read = read_byte_level},
    {.name = "Digits", .read = read_digits},
    {.name = "Metaspace", .read = read_metaspace},
    {.name = "Punctuation", .read = read_punctuation},
    {.name = "Split", .read = read_split},
    {.name = "Whitespace", .read = read_whitespace},
    {.name = "WhitespaceSplit", .read = read_whitespace_split},
    {0},
};
