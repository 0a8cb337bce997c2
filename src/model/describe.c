// Describes a model as JSON. A builder gives NULL when out of memory, which json_pack passes on.
#include "model/plan.h"

typedef struct type_total {
    json_int_t tensors;
    json_int_t parameters;
    json_int_t bytes;
} type_total;

// Gives `array` with `item` at its end, or frees both and gives NULL.
static json_t *appended(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) != 0) {
        json_decref(array);
        return NULL;
    }
    return array;
}

// Counts the tensors that are loaded, so neither buffers nor a second copy of a tied matrix.
static type_total total_of(const model_plan *plan, block_type type) {
    const block_traits *traits = &BLOCK_TRAITS[type];
    type_total total = {0};
    for (size_t i = 0; i < plan->placement_count; i++) {
        const placement *place = &plan->placements[i];
        if (place->source->type == type && place->first_row == 0) {
            total.tensors++;
            total.bytes += (json_int_t)place->source->size;
        }
    }
    total.parameters = total.bytes / traits->bytes * traits->values;
    return total;
}

static json_t *describe_types(const model_plan *plan, type_total *sum) {
    json_t *types = json_array();
    for (block_type type = 0; type < BLOCK_TYPE_COUNT; type++) {
        const type_total total = total_of(plan, type);
        sum->parameters += total.parameters;
        sum->bytes += total.bytes;
        if (total.tensors > 0) {
            types = appended(types, json_pack("{ss sI sI}", "type", BLOCK_TRAITS[type].name,
                                              "tensors", total.tensors, "bytes", total.bytes));
        }
    }
    return types;
}

static json_t *describe_tensors(const tensor_list *tensors) {
    json_t *list = json_array();
    for (size_t i = 0; i < tensors->count; i++) {
        const tensor *item = &tensors->items[i];
        json_t *shape = json_array();
        for (int axis = 0; axis < item->rank; axis++) {
            shape = appended(shape, json_integer((json_int_t)item->shape[axis]));
        }
        const char *type =
            item->type == BLOCK_TYPE_COUNT ? item->type_name : BLOCK_TRAITS[item->type].name;
        list = appended(list,
                        json_pack("{ss ss so}", "name", item->name, "type", type, "shape", shape));
    }
    return list;
}

static json_t *describe_generation(const generation_settings *settings) {
    json_t *end_tokens = json_array();
    for (size_t i = 0; i < settings->end_token_count; i++) {
        end_tokens = appended(end_tokens, json_integer(settings->end_tokens[i]));
    }
    json_t *start = settings->start_token < 0 ? json_null() : json_integer(settings->start_token);
    return json_pack("{sf si sf sf sf so so}", "temperature", settings->temperature, "top_k",
                     settings->top_k, "top_p", settings->top_p, "min_p", settings->min_p,
                     "repetition_penalty", settings->repetition_penalty, "start_token", start,
                     "end_tokens", end_tokens);
}

json_t *plan_describe(const model_plan *plan) {
    const tl_model *model = plan->model;
    const model_shape *shape = &model->shape;
    json_t *notes = json_array();
    for (size_t i = 0; i < model->note_count; i++) {
        notes = appended(notes, json_string(model->notes[i]));
    }
    type_total sum = {0};
    json_t *types = describe_types(plan, &sum);
    return json_pack("{ss ss si si si si si si si si sI sI sb sb so so so so}",              //
                     "format", plan->source.format == SOURCE_GGUF ? "gguf" : "safetensors",  //
                     "architecture", plan->config.architecture->name,                        //
                     "layers", shape->layer_count,                                           //
                     "width", shape->width,                                                  //
                     "mlp_width", shape->mlp_width,                                          //
                     "heads", shape->head_count,                                             //
                     "kv_heads", shape->kv_head_count,                                       //
                     "head_size", shape->head_size,                                          //
                     "vocabulary_size", shape->vocabulary_size,                              //
                     "context", shape->context,                                              //
                     "parameters", sum.parameters,                                           //
                     "weight_bytes", sum.bytes,                                              //
                     "tied_output", plan->config.tied,                                       //
                     "chat_template", chat_exists(&model->chat),                             //
                     "weight_types", types,                                                  //
                     "generation", describe_generation(&model->generation),                  //
                     "notes", notes,                                                         //
                     "tensors", describe_tensors(plan->source.tensors));
}
