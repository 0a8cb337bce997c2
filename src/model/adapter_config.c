// The table of PEFT's LoRA settings, and the values of each that can be honoured.
#include "model/adapter_config.h"

#include <string.h>

#include "base/sizes.h"

static bool is_text(const json_t *value, const char *text) {
    return json_is_string(value) && strcmp(json_string_value(value), text) == 0;
}

static bool is_anything(json_t *value) {
    (void)value;
    return true;
}

static bool is_unset(json_t *value) {
    return json_is_null(value) || json_is_false(value) ||
           (json_is_array(value) && json_array_size(value) == 0) ||
           (json_is_object(value) && json_object_size(value) == 0);
}

static bool is_flag(json_t *value) {
    return json_is_boolean(value) || json_is_null(value);
}

static bool is_name(json_t *value) {
    return json_is_string(value) && strlen(json_string_value(value)) == json_string_length(value);
}

static bool is_index(json_t *value) {
    return json_is_integer(value) && json_integer_value(value) >= 0;
}

static bool is_rank(json_t *value) {
    return json_integer_value(value) >= 1 && json_integer_value(value) <= ADAPTER_MAX_RANK;
}

static bool is_alpha(json_t *value) {
    const double limit = 1e9;
    return json_is_number(value) && json_number_value(value) >= -limit &&
           json_number_value(value) <= limit;
}

static bool is_one_or_list(json_t *value, bool (*fits)(json_t *)) {
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (!fits(json_array_get(value, i))) {
            return false;
        }
    }
    return json_is_null(value) || json_is_array(value) || fits(value);
}

static bool is_map(json_t *value, bool (*fits)(json_t *)) {
    const char *key = NULL;
    json_t *item = NULL;
    json_object_foreach (value, key, item) {
        if (!fits(item)) {
            return false;
        }
    }
    return json_is_null(value) || json_is_object(value);
}

static bool are_names(json_t *value) {
    return is_one_or_list(value, is_name);
}

static bool are_indexes(json_t *value) {
    return is_one_or_list(value, is_index);
}

static bool are_ranks(json_t *value) {
    return is_map(value, is_rank);
}

static bool are_alphas(json_t *value) {
    return is_map(value, is_alpha);
}

static bool is_lora(json_t *value) {
    return is_text(value, "LORA");
}

static bool is_causal(json_t *value) {
    return json_is_null(value) || is_text(value, "CAUSAL_LM");
}

static bool is_none(json_t *value) {
    return is_text(value, "none");
}

// With PiSSA, OLoRA and their like, PEFT changes the base's weights as it loads the adapter.
static bool leaves_the_base(json_t *value) {
    return json_is_boolean(value) || is_text(value, "gaussian") || is_text(value, "eva") ||
           is_text(value, "orthogonal");
}

static const struct {
    const char *key;
    bool (*fits)(json_t *value);
    const char *needs;
} SETTINGS[] = {
    {"peft_type", is_lora, "\"LORA\""},
    {"task_type", is_causal, "\"CAUSAL_LM\" or null"},
    {"r", is_rank, "a whole number from 1 to 1024"},
    {"lora_alpha", is_alpha, "a number within a billion of 0"},
    {"use_rslora", is_flag, "true or false"},
    {"rank_pattern", are_ranks, "an object of whole numbers from 1 to 1024"},
    {"alpha_pattern", are_alphas, "an object of numbers within a billion of 0"},
    {"target_modules", are_names, "a pattern or a list of names"},
    {"exclude_modules", are_names, "a pattern or a list of names"},
    {"layers_to_transform", are_indexes, "a layer's number or a list of them"},
    {"layers_pattern", are_names, "a name or a list of names"},
    {"bias", is_none, "\"none\""},
    {"init_lora_weights", leaves_the_base, "true, false, \"gaussian\", \"eva\" or \"orthogonal\""},
    // PEFT itself goes by the type of the layer, and A and B lie the same way in both.
    {"fan_in_fan_out", is_flag, "true or false"},
    // These describe the adapter, act only in training, or qualify a setting that is refused.
    {"auto_mapping", is_anything, NULL},
    {"base_model_name_or_path", is_anything, NULL},
    {"revision", is_anything, NULL},
    {"peft_version", is_anything, NULL},
    {"inference_mode", is_anything, NULL},
    {"lora_dropout", is_anything, NULL},
    {"eva_config", is_anything, NULL},
    {"runtime_config", is_anything, NULL},
    {"megatron_core", is_anything, NULL},
    {"qalora_group_size", is_anything, NULL},
};

_Static_assert(ADAPTER_MAX_RANK == 1024, "the messages give the limit");

static tl_status check_setting(const char *key, json_t *value, tl_error *error) {
    for (size_t i = 0; i < COUNT_OF(SETTINGS); i++) {
        if (strcmp(key, SETTINGS[i].key) == 0) {
            return SETTINGS[i].fits(value)
                       ? TL_OK
                       : FAIL(error, TL_ERR_UNSUPPORTED, "%s must be %s", key, SETTINGS[i].needs);
        }
    }
    return is_unset(value) ? TL_OK
                           : FAIL(error, TL_ERR_UNSUPPORTED,
                                  "%.80s is not supported; merge the adapter into its base with "
                                  "PEFT's merge_and_unload",
                                  key);
}

tl_status adapter_check_config(json_t *config, tl_error *error) {
    // Another kind of adapter has many settings of its own, but this one says why.
    TRY(check_setting("peft_type", json_object_get(config, "peft_type"), error));
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (config, key, value) {
        TRY(check_setting(key, value, error));
    }
    const json_t *targets = json_object_get(config, "target_modules");
    if (!targets || json_is_null(targets)) {
        return FAIL(error, TL_ERR_FORMAT, "target_modules is missing");
    }
    json_t *layers = json_object_get(config, "layers_to_transform");
    if (json_is_string(targets) && layers && !is_unset(layers)) {
        return FAIL(error, TL_ERR_UNSUPPORTED,
                    "layers_to_transform needs target_modules to be a list");
    }
    return TL_OK;
}
