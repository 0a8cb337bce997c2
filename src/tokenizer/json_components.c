// Each type of component is a table row, whose reader turns it into stages.
#include "tokenizer/json_components.h"

#include <string.h>

#include "base/sizes.h"
#include "tokenizer/json_fields.h"

enum { MAX_SEQUENCE_DEPTH = 16 };

typedef struct reader {
    tl_tokenizer *tokenizer;
    stage_list *stages;  // of the section that is being read
    bool fused;          // the decoder has joined the tokens into one text
    tl_error *error;
} reader;

static tl_status add(reader *self, stage step) {
    return stage_list_add(self->stages, step, self->error);
}

static tl_status read_pattern(reader *self, const json_t *component, pattern *out) {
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

// Normalizers

static tl_status read_nfc(reader *self, const json_t *component) {
    (void)component;
    return add(self, (stage){.kind = STAGE_NFC});
}

static tl_status read_prepend(reader *self, const json_t *component) {
    fragment text;
    TRY(field_text(&text, component, "prepend", self->error));
    return add(self, (stage){.kind = STAGE_PREPEND, .text = text.data, .text_size = text.size});
}

static tl_status read_replace(reader *self, const json_t *component) {
    fragment text;
    TRY(field_text(&text, component, "content", self->error));
    stage step = {.kind = STAGE_REPLACE, .text = text.data, .text_size = text.size};
    TRY(read_pattern(self, component, &step.pattern));
    return add(self, step);
}

// Pre-tokenizers

static tl_status read_byte_level(reader *self, const json_t *component) {
    bool add_prefix_space = true;
    bool use_regex = true;
    TRY(field_flag(&add_prefix_space, component, "add_prefix_space", self->error));
    TRY(field_flag(&use_regex, component, "use_regex", self->error));
    self->tokenizer->tokens.byte_level = true;
    if (add_prefix_space) {
        stage space = stage_prepend(" ");
        space.unless_present = true;
        TRY(add(self, space));
    }
    return use_regex ? add(self, stage_isolate(GPT2_PATTERN)) : TL_OK;
}

static tl_status read_digits(reader *self, const json_t *component) {
    bool individual = false;
    TRY(field_flag(&individual, component, "individual_digits", self->error));
    return add(self, stage_isolate(individual ? "\\p{N}" : "\\p{N}+"));
}

static tl_status read_split(reader *self, const json_t *component) {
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
    stage step = {.kind = STAGE_SPLIT, .behavior = (split_behavior)behavior};
    TRY(field_flag(&step.invert, component, "invert", self->error));
    TRY(read_pattern(self, component, &step.pattern));
    return add(self, step);
}

enum { PREPEND_ALWAYS, PREPEND_FIRST, PREPEND_NEVER };

// What the Metaspace pre-tokenizer and decoder share.
static tl_status read_space_mark(reader *self, const json_t *component, const char **mark,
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

static tl_status read_metaspace(reader *self, const json_t *component) {
    const char *mark = NULL;
    size_t scheme = 0;
    bool split = true;
    TRY(read_space_mark(self, component, &mark, &scheme));
    TRY(field_flag(&split, component, "split", self->error));
    TRY(add(self, stage_replace(" ", mark)));
    if (scheme != PREPEND_NEVER) {
        stage step = stage_prepend(mark);
        step.unless_present = true;
        step.first_only = scheme == PREPEND_FIRST;
        TRY(add(self, step));
    }
    const stage before_marks = {.kind = STAGE_SPLIT,
                                .pattern = {.source = mark, .size = strlen(mark)},
                                .behavior = SPLIT_MERGED_WITH_NEXT};
    return split ? add(self, before_marks) : TL_OK;
}

// Post-processors

// The ByteLevel post-processor moves offsets, and no id.
static tl_status read_nothing(reader *self, const json_t *component) {
    (void)self;
    (void)component;
    return TL_OK;
}

static tl_status insert_template_token(reader *self, const json_t *component, const json_t *item,
                                       token_list *list, size_t *at) {
    fragment name;
    TRY(field_text(&name, field_get(item, "SpecialToken"), "id", self->error));
    const json_t *ids =
        field_get(field_get(field_get(component, "special_tokens"), name.data), "ids");
    if (!json_is_array(ids)) {
        return FAIL(self->error, TL_ERR_FORMAT, "\"special_tokens\" has no ids for \"%.80s\"",
                    name.data);
    }
    for (size_t i = 0; i < json_array_size(ids); i++, (*at)++) {
        const json_t *id = json_array_get(ids, i);
        const json_int_t token = json_is_integer(id) ? json_integer_value(id) : NO_TOKEN;
        if (token < 0 || token >= MAX_TOKENS) {
            return FAIL(self->error, TL_ERR_FORMAT, "\"%.80s\" has a bad id", name.data);
        }
        TRY(token_list_push(list, NO_TOKEN, self->error));
        memmove(list->items + *at + 1, list->items + *at,
                (list->count - *at - 1) * sizeof *list->items);
        list->items[*at] = (tl_token)token;
    }
    return TL_OK;
}

// A later template goes around an earlier one.
static tl_status read_template(reader *self, const json_t *component) {
    json_t *items = NULL;
    TRY(field_array(&items, component, "single", self->error));
    token_list *list = &self->tokenizer->prefix;
    size_t at = 0;
    size_t texts = 0;
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        if (field_get(item, "Sequence")) {
            list = &self->tokenizer->suffix;
            at = list->count;
            texts++;
        } else {
            TRY(insert_template_token(self, component, item, list, &at));
        }
    }
    if (texts != 1) {
        return FAIL(self->error, TL_ERR_UNSUPPORTED, "\"single\" must hold the text exactly once");
    }
    return TL_OK;
}

// Decoders

static tl_status read_byte_level_decoder(reader *self, const json_t *component) {
    (void)component;
    self->fused = true;
    return self->tokenizer->tokens.byte_level ? TL_OK
                                              : add(self, (stage){.kind = STAGE_BYTE_LEVEL});
}

static tl_status read_byte_fallback(reader *self, const json_t *component) {
    (void)component;
    return add(self, (stage){.kind = STAGE_BYTE_FALLBACK});
}

static tl_status read_replace_decoder(reader *self, const json_t *component) {
    if (field_get(field_get(component, "pattern"), "Regex")) {
        return FAIL(self->error, TL_ERR_UNSUPPORTED, "a \"Regex\" is not supported");
    }
    return read_replace(self, component);
}

static tl_status read_metaspace_decoder(reader *self, const json_t *component) {
    const char *mark = NULL;
    size_t scheme = 0;
    TRY(read_space_mark(self, component, &mark, &scheme));
    self->tokenizer->dropped.first_token_spaces = scheme != PREPEND_NEVER;
    return add(self, stage_replace(mark, " "));
}

static tl_status read_fuse(reader *self, const json_t *component) {
    (void)component;
    self->fused = true;
    return TL_OK;
}

static tl_status read_strip(reader *self, const json_t *component) {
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

typedef struct component_type {
    const char *section;
    const char *name;
    tl_status (*read)(reader *self, const json_t *component);
    bool per_token;  // a decoder that cannot run once the tokens are joined
} component_type;

static const component_type types[] = {
    {"normalizer", "NFC", read_nfc, false},
    {"normalizer", "Prepend", read_prepend, false},
    {"normalizer", "Replace", read_replace, false},
    {"pre_tokenizer", "ByteLevel", read_byte_level, false},
    {"pre_tokenizer", "Digits", read_digits, false},
    {"pre_tokenizer", "Metaspace", read_metaspace, false},
    {"pre_tokenizer", "Split", read_split, false},
    {"post_processor", "ByteLevel", read_nothing, false},
    {"post_processor", "TemplateProcessing", read_template, false},
    {"decoder", "ByteFallback", read_byte_fallback, true},
    {"decoder", "ByteLevel", read_byte_level_decoder, true},
    {"decoder", "Fuse", read_fuse, false},
    {"decoder", "Metaspace", read_metaspace_decoder, true},
    {"decoder", "Replace", read_replace_decoder, true},
    {"decoder", "Strip", read_strip, false},
};

// Both would see what the pipeline never builds: GPT-2's alphabet, or the whole text at once.
static tl_status check_order(const reader *self, const component_type *type) {
    const tl_tokenizer *tokenizer = self->tokenizer;
    if (self->stages == &tokenizer->pre_tokenizer && tokenizer->tokens.byte_level) {
        return FAIL(self->error, TL_ERR_UNSUPPORTED, "not supported after ByteLevel");
    }
    if (type->per_token && self->fused) {
        return FAIL(self->error, TL_ERR_UNSUPPORTED, "not supported after Fuse or ByteLevel");
    }
    return TL_OK;
}

static tl_status read_component(reader *self, const char *section, const char *name,
                                const json_t *component) {
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strcmp(types[i].section, section) != 0 || strcmp(types[i].name, name) != 0) {
            continue;
        }
        tl_status status = check_order(self, &types[i]);
        if (status == TL_OK) {
            status = types[i].read(self, component);
        }
        if (status != TL_OK) {
            error_prefix(self->error, "%s", name);
        }
        return status;
    }
    return FAIL(self->error, TL_ERR_UNSUPPORTED, "type \"%.80s\" is not supported", name);
}

// Reads the leaves of nested Sequences in order. `members` is the key of a Sequence's list.
static tl_status read_section(reader *self, const json_t *component, const char *section,
                              const char *members) {
    struct {
        json_t *list;
        size_t next;
    } open[MAX_SEQUENCE_DEPTH];
    size_t depth = 0;
    while (component) {
        fragment name;
        TRY(field_text(&name, component, "type", self->error));
        if (strcmp(name.data, "Sequence") != 0) {
            TRY(read_component(self, section, name.data, component));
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
        stage_list *stages;
    } sections[] = {
        {"normalizer", "normalizers", &self->normalizer},
        {"pre_tokenizer", "pretokenizers", &self->pre_tokenizer},
        {"post_processor", "processors", NULL},
        {"decoder", "decoders", &self->decoder},
    };
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        reader state = {.tokenizer = self, .stages = sections[i].stages, .error = error};
        const char *name = sections[i].name;
        const tl_status status =
            read_section(&state, field_get(root, name), name, sections[i].members);
        if (status != TL_OK) {
            error_prefix(error, "%s", name);
            return status;
        }
    }
    return settle_decoder(self, root, error);
}
