// Writes a model's geometry and arithmetic under GGUF's keys: the reverse of config_read.
#include <stdio.h>

#include "base/elementary.h"
#include "model/convert/conversion.h"

static void put_size(gguf_writer *keys, const char *key, int size) {
    gguf_put_integer(keys, key, GGUF_TYPE_UINT32, size);
}

static void put_shape(const model_shape *shape, const config_keys *names, gguf_writer *keys) {
    put_size(keys, names->layer_count, shape->layer_count);
    put_size(keys, names->context, shape->context);
    put_size(keys, names->vocabulary_size, shape->vocabulary_size);
    put_size(keys, names->width, shape->width);
    put_size(keys, names->mlp_width, shape->mlp_width);
    put_size(keys, names->head_count, shape->head_count);
    put_size(keys, names->kv_head_count, shape->kv_head_count);
    put_size(keys, names->head_size, shape->head_size);
    put_size(keys, "attention.value_length", shape->head_size);
}

// Readers multiply the gain that YaRN's factor implies by attn_factor.
static void put_yarn(const rope_settings *rope, gguf_writer *keys) {
    const double implied = rope->factor > 1 ? 1 + 0.1 * log_of(rope->factor) : 1;
    put_size(keys, "rope.scaling.original_context_length", rope->original_context);
    gguf_put_float(keys, "rope.scaling.yarn_beta_fast", rope->fast_turns);
    gguf_put_float(keys, "rope.scaling.yarn_beta_slow", rope->slow_turns);
    if (!rope->truncate) {
        gguf_put_integer(keys, "rope.scaling.yarn_truncate", GGUF_TYPE_BOOL, false);
    }
    if (rope->gain != implied) {
        gguf_put_float(keys, "rope.scaling.attn_factor", rope->gain / implied);
    }
}

static bool is_scaled_alike(const rope_settings *first, const rope_settings *second) {
    bool alike = first->scaling == second->scaling && first->gain == second->gain;
    for (int i = 0; alike && i < ROPE_MAX_PAIRS; i++) {
        alike = first->divisors[i] == second->divisors[i];
    }
    return alike;
}

static tl_status put_rope(const conversion *self, const config_keys *names, gguf_writer *keys) {
    const model_config *config = &self->plan.config;
    const rope_settings *rope = &config->rope[REACH_GLOBAL];
    const rope_settings *local = &config->rope[REACH_LOCAL];
    const bool has_local_base = config->architecture->defaults.local_rope_base > 0;
    if (has_local_base ? local->scaling != ROPE_PLAIN : !is_scaled_alike(rope, local)) {
        return FAIL_CANNOT_HOLD(self, "GGUF cannot hold %s",
                                "the RoPE scaling of sliding_attention");
    }
    put_size(keys, "rope.dimension_count", config->rotary_size);
    gguf_put_float(keys, names->rope_base, rope->base);
    if (has_local_base || local->base != rope->base) {
        gguf_put_float(keys, names->local_rope_base, local->base);
    }
    if (rope->scaling == ROPE_LINEAR || rope->scaling == ROPE_YARN) {
        gguf_put_string(keys, "rope.scaling.type", rope->scaling == ROPE_YARN ? "yarn" : "linear");
        gguf_put_float(keys, "rope.scaling.factor", rope->factor);
    }
    if (rope->scaling == ROPE_YARN) {
        put_yarn(rope, keys);
    } else if (rope->scaling == ROPE_LONG) {
        put_size(keys, "rope.scaling.original_context_length", rope->original_context);
        gguf_put_float(keys, "rope.scaling.attn_factor", rope->gain);
    }
    return TL_OK;
}

// Where layers of two kinds alternate, a window as long as the context stands for none.
static void put_windows(const model_config *config, const config_keys *names, gguf_writer *keys) {
    const int period = config->architecture->defaults.window_period;
    const int count = config->shape.layer_count;
    if (config->window == 0 && period == 0) {
        return;
    }
    put_size(keys, names->window, config->window > 0 ? config->window : config->shape.context);
    bool usual = true;
    for (int i = 0; i < count; i++) {
        usual &= config->is_local[i] == (period == 0 || (i + 1) % period != 0);
    }
    if (!usual) {
        gguf_put_array(keys, names->window_period, GGUF_TYPE_BOOL, (size_t)count);
        for (int i = 0; i < count; i++) {
            gguf_add_integer(keys, GGUF_TYPE_BOOL, config->is_local[i]);
        }
    }
}

static tl_status put_scales(const conversion *self, const config_keys *names, gguf_writer *keys) {
    const model_config *config = &self->plan.config;
    const architecture *row = config->architecture;
    const model_shape *shape = &config->shape;
    const double implied = shape->layer_count == row->gguf_layers_scaled_by_width
                               ? (double)shape->width / shape->head_count
                               : shape->head_size;
    if (config->query_divisor != implied) {
        return FAIL_CANNOT_HOLD(self, "GGUF cannot hold %s = %g: readers take it to be %g",
                                config->layout->keys->query_divisor, config->query_divisor,
                                implied);
    }
    if (config->score_cap > 0 || row->defaults.score_cap > 0) {
        gguf_put_float(keys, names->score_cap, config->score_cap);
    }
    if (config->logit_cap > 0 || row->defaults.logit_cap > 0) {
        gguf_put_float(keys, names->logit_cap, config->logit_cap);
    }
    return TL_OK;
}

tl_status conversion_put_settings(const conversion *self, gguf_writer *keys) {
    const model_config *config = &self->plan.config;
    const architecture *row = config->architecture;
    const config_keys *names = row->layouts[SOURCE_GGUF]->keys;
    char prefix[32];
    snprintf(prefix, sizeof prefix, "%s.", row->gguf_name);
    keys->prefix = prefix;
    put_shape(&config->shape, names, keys);
    gguf_put_float(keys, names->epsilon[row->norm], config->epsilon);
    put_windows(config, names, keys);
    tl_status status = put_scales(self, names, keys);
    if (status == TL_OK && config->rotary_size > 0) {
        status = put_rope(self, names, keys);
    }
    keys->prefix = "";
    return status;
}
