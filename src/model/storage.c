// The rules from a name such as q4_k_m to the type of each matrix.
#include "model/storage.h"

#include <strings.h>

static const char MIXED_NAME[] = "q4_k_m";

tl_status storage_parse(load_settings *settings, const char *name, tl_error *error) {
    settings->rule = name ? WEIGHTS_UNIFORM : WEIGHTS_STORED;
    if (!name) {
        return TL_OK;
    }
    if (strcasecmp(name, MIXED_NAME) == 0) {
        settings->rule = WEIGHTS_MIXED;
        settings->weights = BLOCK_Q4_K;
        return TL_OK;
    }
    for (block_type type = 0; type < BLOCK_TYPE_COUNT; type++) {
        if (BLOCK_TRAITS[type].encode && strcasecmp(name, BLOCK_TRAITS[type].name) == 0) {
            settings->weights = type;
            return TL_OK;
        }
    }
    return FAIL(error, TL_ERR_ARGUMENT, "type: expected one of " WEIGHT_NAMES "; got %.80s", name);
}

const char *storage_name(const load_settings *settings) {
    if (settings->rule == WEIGHTS_STORED) {
        return NULL;
    }
    return settings->rule == WEIGHTS_MIXED ? MIXED_NAME : BLOCK_TRAITS[settings->weights].name;
}

static bool is_float(block_type type) {
    return BLOCK_TRAITS[type].values == 1;
}

// Few bits cost too much accuracy in the matrices that span the vocabulary.
static block_type uniform_type(const placement *place, block_type wanted) {
    const bool spans = place->part == PART_TOKEN_EMBEDDING || place->part == PART_OUTPUT;
    if (!spans || is_float(wanted) || wanted == BLOCK_Q8_0 || wanted == BLOCK_Q6_K) {
        return wanted;
    }
    if (!is_float(place->source->type)) {
        return place->source->type;
    }
    return wanted == BLOCK_Q4_K ? BLOCK_Q6_K : BLOCK_Q8_0;
}

// Parts that are one tensor in GGUF have one type, so queries and keys may follow the values.
static bool needs_more_bits(const model_config *config, const placement *place) {
    if (place->part == (config->tied ? PART_TOKEN_EMBEDDING : PART_OUTPUT)) {
        return true;
    }
    const char *const *names = config->architecture->layouts[SOURCE_GGUF]->parts;
    if (place->part != PART_DOWN && strcmp(names[place->part], names[PART_VALUE]) != 0) {
        return false;
    }
    const int count = config->shape.layer_count;
    const int index = place->layer;
    return index < count / 8 || index >= 7 * count / 8 || (index - count / 8) % 3 == 2;
}

static block_type mixed_type(const model_config *config, const placement *place) {
    const bool more = needs_more_bits(config, place);
    if (place->matrix->columns % LONG_BLOCK == 0) {
        return more ? BLOCK_Q6_K : BLOCK_Q4_K;
    }
    if (place->matrix->columns % SHORT_BLOCK == 0) {
        return more ? BLOCK_Q8_0 : BLOCK_Q5_0;
    }
    return BLOCK_F16;
}

static tl_status choose_type(const model_config *config, const placement *place,
                             const load_settings *settings, tl_error *error) {
    place->matrix->type = settings->rule == WEIGHTS_MIXED ? mixed_type(config, place)
                                                          : uniform_type(place, settings->weights);
    const block_traits *traits = &BLOCK_TRAITS[place->matrix->type];
    if (place->matrix->columns % traits->values != 0) {
        return FAIL(error, TL_ERR_UNSUPPORTED,
                    "%s: tensor %s cannot be quantised to %s: its rows of %d values are not whole "
                    "blocks of %d; use q4_k_m, which suits any width, or the weights as stored",
                    place->source->path, place->source->name, storage_name(settings),
                    place->matrix->columns, traits->values);
    }
    return TL_OK;
}

tl_status storage_apply(const model_plan *plan, const load_settings *settings, tl_error *error) {
    if (settings->rule == WEIGHTS_STORED) {
        return TL_OK;
    }
    for (size_t i = 0; i < plan->placement_count; i++) {
        const placement *place = &plan->placements[i];
        if (place->matrix && place->part != PART_POSITION_EMBEDDING) {
            TRY(choose_type(&plan->config, place, settings, error));
        }
    }
    return TL_OK;
}
