// The post-processors of a tokenizer.json: tokens around a text, and the trimming of offsets.
#include <string.h>

#include "tokenizer/json_reader.h"

static tl_status insert_token(component_reader *self, token_list *list, size_t at, const json_t *id,
                              const char *name) {
    const json_int_t token = json_is_integer(id) ? json_integer_value(id) : NO_TOKEN;
    if (token < 0 || token >= MAX_TOKENS) {
        return FAIL(self->error, TL_ERR_FORMAT, "\"%.80s\" has a bad id", name);
    }
    TRY(token_list_push(list, NO_TOKEN, self->error));
    memmove(list->items + at + 1, list->items + at, (list->count - at - 1) * sizeof *list->items);
    list->items[at] = (tl_token)token;
    return TL_OK;
}

static tl_status insert_template_token(component_reader *self, const json_t *component,
                                       const json_t *item, token_list *list, size_t *at) {
    fragment name;
    TRY(field_text(&name, field_get(item, "SpecialToken"), "id", self->error));
    const json_t *ids =
        field_get(field_get(field_get(component, "special_tokens"), name.data), "ids");
    if (!json_is_array(ids)) {
        return FAIL(self->error, TL_ERR_FORMAT, "\"special_tokens\" has no ids for \"%.80s\"",
                    name.data);
    }
    for (size_t i = 0; i < json_array_size(ids); i++, (*at)++) {
        TRY(insert_token(self, list, *at, json_array_get(ids, i), name.data));
    }
    return TL_OK;
}

// A later template goes around an earlier one.
static tl_status read_template(component_reader *self, const json_t *component) {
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

// "cls" and "sep" each hold a spelling and an id.
static tl_status read_bert(component_reader *self, const json_t *component) {
    token_list *suffix = &self->tokenizer->suffix;
    const json_t *first = json_array_get(field_get(component, "cls"), 1);
    const json_t *last = json_array_get(field_get(component, "sep"), 1);
    TRY(insert_token(self, &self->tokenizer->prefix, 0, first, "cls"));
    return insert_token(self, suffix, suffix->count, last, "sep");
}

static tl_status read_trimming(component_reader *self, const json_t *component) {
    offset_trim trim = {.on = true, .keeps_first_space = true};
    TRY(field_flag(&trim.on, component, "trim_offsets", self->error));
    TRY(field_flag(&trim.keeps_first_space, component, "add_prefix_space", self->error));
    if (trim.on) {
        self->tokenizer->trim = trim;
    }
    return TL_OK;
}

static tl_status read_roberta(component_reader *self, const json_t *component) {
    TRY(read_trimming(self, component));
    return read_bert(self, component);
}

const component_type post_processor_types[] = {
    {.name = "BertProcessing", .read = read_bert},
    {.name = "ByteLevel", .read = read_trimming},
    {.name = "RobertaProcessing", .read = read_roberta},
    {.name = "TemplateProcessing", .read = read_template},
    {0},
};
