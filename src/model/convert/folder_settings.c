// Writes a GGUF file's geometry and arithmetic as a config.json, and reads it back to check it.
#include <math.h>
#include <stdlib.h>

#include "base/sizes.h"
#include "model/convert/conversion.h"

typedef struct describer {
    const conversion *job;
    const model_config *config;
    const config_keys *names;
    json_t *root;
    bool failed;  // for lack of memory
} describer;

// Does nothing where the architecture has no such key.
static void set(describer *self, const char *key, json_t *value) {
    if (key) {
        self->failed |= json_object_set_new(self->root, key, value) != 0;
    } else {
        json_decref(value);
    }
}

static void set_shape(describer *self) {
    const model_shape *shape = &self->config->shape;
    const config_keys *names = self->names;
    set(self, names->layer_count, json_integer(shape->layer_count));
    set(self, names->width, json_integer(shape->width));
    set(self, names->mlp_width, json_integer(shape->mlp_width));
    set(self, names->head_count, json_integer(shape->head_count));
    set(self, names->kv_head_count, json_integer(shape->kv_head_count));
    set(self, names->head_size, json_integer(shape->head_size));
    set(self, names->vocabulary_size, json_integer(shape->vocabulary_size));
    set(self, names->context, json_integer(shape->context));
}

// A switch gives every layer all of its biases.
static tl_status set_biases(describer *self) {
    const model_plan *plan = &self->job->plan;
    const architecture *row = self->config->architecture;
    for (size_t i = 0; i < COUNT_OF(row->bias_switches) && row->bias_switches[i].key; i++) {
        const bias_switch *option = &row->bias_switches[i];
        int found = 0;
        for (size_t j = 0; j < plan->placement_count; j++) {
            const placement *place = &plan->placements[j];
            found += place->is_bias && (option->parts & PART_BIT(place->part));
        }
        if (found > 0 &&
            found != __builtin_popcount(option->parts) * plan->config.shape.layer_count) {
            return FAIL_CANNOT_HOLD(self->job, "the file has only some of the biases of %s",
                                    option->key);
        }
        set(self, option->key, json_boolean(found > 0));
    }
    return TL_OK;
}

static void set_attention(describer *self, const architecture *row) {
    const model_config *config = self->config;
    const config_keys *names = self->names;
    set(self, names->query_divisor,
        config->query_divisor == floor(config->query_divisor)
            ? json_integer((json_int_t)config->query_divisor)
            : json_real(config->query_divisor));
    set(self, names->score_cap, config->score_cap > 0 ? json_real(config->score_cap) : json_null());
    set(self, names->logit_cap, config->logit_cap > 0 ? json_real(config->logit_cap) : json_null());
    if (row->windows[SOURCE_FOLDER]) {
        set(self, names->window, config->window > 0 ? json_integer(config->window) : json_null());
    }
    if (names->window_period) {
        json_t *types = json_array();
        for (int i = 0; i < config->shape.layer_count; i++) {
            const char *type = config->is_local[i] ? "sliding_attention" : "full_attention";
            self->failed |= json_array_append_new(types, json_string(type)) != 0;
        }
        set(self, "layer_types", types);
    }
}

static double distance(const rope_settings *first, const rope_settings *second, int size) {
    double largest = fabs(first->gain / second->gain - 1) + fabs(first->base / second->base - 1);
    for (int pair = 0; pair < size / 2; pair++) {
        largest = fmax(largest, fabs((double)first->divisors[pair] / second->divisors[pair] - 1));
    }
    return largest;
}

// GGUF keeps only the divisors of Llama 3's scaling. These are the nearest of the usual settings.
static json_t *llama3_scaling(const rope_settings *rope, int size) {
    enum { USUAL_CONTEXT = 8192, USUAL_TURNS = 4, MOST_TURNS = 32 };
    rope_settings trial = *rope;
    trial.factor = rope->divisors[size / 2 - 1];
    trial.slow_turns = 1;
    trial.fast_turns = USUAL_TURNS;
    trial.original_context = USUAL_CONTEXT;
    rope_derive_divisors(&trial, size);
    rope_settings best = trial;
    // 2, 3, 4, 6, 8, 12 and so on
    for (int context = 2; context <= MODEL_MAX_CONTEXT;
         context += context / (context % 3 ? 2 : 3)) {
        for (int turns = 2; turns <= MOST_TURNS; turns++) {
            trial.original_context = context;
            trial.fast_turns = turns;
            rope_derive_divisors(&trial, size);
            best = distance(&trial, rope, size) < distance(&best, rope, size) ? trial : best;
        }
    }
    return json_pack("{ss sf sf sf si}", "rope_type", "llama3", "factor", best.factor,
                     "low_freq_factor", best.slow_turns, "high_freq_factor", best.fast_turns,
                     "original_max_position_embeddings", best.original_context);
}

static json_t *list_of(describer *self, const float *divisors) {
    json_t *list = json_array();
    for (int pair = 0; pair < self->config->rotary_size / 2; pair++) {
        self->failed |= json_array_append_new(list, json_real(divisors[pair])) != 0;
    }
    return list;
}

// Phi-3's config takes no other keys here, and works out the gain from the two contexts.
static json_t *long_scaling(describer *self, const rope_settings *rope) {
    set(self, "original_max_position_embeddings", json_integer(rope->original_context));
    return json_pack("{ss so so}", "type", "longrope", "short_factor",
                     list_of(self, rope->divisors), "long_factor",
                     list_of(self, rope->long_divisors));
}

static json_t *scaling_of(describer *self, const rope_settings *rope) {
    switch (rope->scaling) {
        case ROPE_LINEAR:
            return json_pack("{ss sf}", "rope_type", "linear", "factor", rope->factor);
        case ROPE_YARN:
            return json_pack("{ss sf si sf sf sf so*}", "rope_type", "yarn", "factor", rope->factor,
                             "original_max_position_embeddings", rope->original_context,
                             "beta_fast", rope->fast_turns, "beta_slow", rope->slow_turns,
                             "attention_factor", rope->gain, "truncate",
                             rope->truncate ? NULL : json_false());
        case ROPE_LLAMA3:
            return llama3_scaling(rope, self->config->rotary_size);
        case ROPE_LONG:
            return long_scaling(self, rope);
        default:
            return json_null();
    }
}

static void set_rope(describer *self) {
    const model_config *config = self->config;
    const rope_settings *rope = &config->rope[REACH_GLOBAL];
    set(self, self->names->rope_base, json_real(rope->base));
    if (config->architecture->defaults.local_rope_base > 0) {
        set(self, self->names->local_rope_base, json_real(config->rope[REACH_LOCAL].base));
    }
    set(self, "rope_scaling", scaling_of(self, rope));
    if (config->rotary_size != config->shape.head_size) {
        // Readers truncate the product, so the share must not fall short.
        const double share = (double)config->rotary_size / config->shape.head_size;
        set(self, "partial_rotary_factor", json_real(ceil(share * 0x1p20) / 0x1p20));
    }
}

static const char *first_difference(const model_config *ours, const model_config *read) {
    if (memcmp(&ours->shape, &read->shape, sizeof ours->shape) != 0) {
        return "these sizes of heads and MLP";
    }
    for (int i = 0; i < ours->shape.layer_count; i++) {
        if ((ours->is_local[i] ? ours->window : 0) != (read->is_local[i] ? read->window : 0)) {
            return "this sliding window";
        }
    }
    for (int reach = 0; reach < REACH_COUNT && ours->rotary_size > 0; reach++) {
        if (distance(&ours->rope[reach], &read->rope[reach], ours->rotary_size) > 1e-5) {
            return "this RoPE scaling";
        }
    }
    return NULL;
}

static tl_status check(const describer *self, model_config *read) {
    const conversion *job = self->job;
    const model_source source = {.format = SOURCE_FOLDER,
                                 .config = {self->root, "config.json", ""}};
    TRY(config_read(read, &source, job->error));
    const char *difference = first_difference(self->config, read);
    return difference ? FAIL_CANNOT_HOLD(job, "the config.json of a %s model cannot hold %s",
                                         read->architecture->name, difference)
                      : TL_OK;
}

tl_status conversion_set_config(const conversion *self, json_t *root) {
    const model_config *config = &self->plan.config;
    const architecture *row = architecture_for_folder(config->architecture, config->window > 0);
    describer out = {self, config, row->layouts[SOURCE_FOLDER]->keys, root, false};
    set(&out, "architectures", json_pack("[s]", row->class_name));
    set(&out, "model_type", json_string(row->name));
    set_shape(&out);
    set(&out, out.names->epsilon[row->norm], json_real(config->epsilon));
    set(&out, "tie_word_embeddings", json_boolean(config->tied));
    set(&out, "pad_token_id", json_null());  // the default may lie beyond the vocabulary
    TRY(set_biases(&out));
    set_attention(&out, row);
    if (config->rotary_size > 0) {
        set_rope(&out);
    }
    model_config *read = out.failed ? NULL : malloc(sizeof *read);
    const tl_status status = read ? check(&out, read) : FAIL_MEMORY(self->error);
    free(read);
    return status;
}
