// What the tests of training share: the tiny models, PyTorch's figures and a block of documents.
#ifndef TRAIN_TRAINING_H
#define TRAIN_TRAINING_H

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "support/testing.h"
#include "tokenloom/tokenloom.h"

enum { MOST_ROWS = 128 };

typedef struct sample {
    tl_token tokens[MOST_ROWS];
    tl_token targets[MOST_ROWS];
    int32_t positions[MOST_ROWS];
    size_t count;
    float weight;  // that makes the loss a mean
} sample;

static inline json_t *read_fixture(const char *name) {
    char path[512];
    snprintf(path, sizeof path, FIXTURES "/%s.json", name);
    json_t *all = NULL;
    ASSERT_OK(json_read_object(&all, path, &error));
    return all;
}

static inline double number_of(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

// `weights` is that option, or NULL.
static inline tl_model *load_tiny(const char *name, const char *weights) {
    char path[512];
    snprintf(path, sizeof path, FIXTURES "/models/%s", name);
    tl_options *options = NULL;
    tl_model *model = NULL;
    ASSERT_OK(tl_options_new(&options, &error));
    if (weights) {
        ASSERT_OK(tl_options_set(options, "weights", weights, &error));
    }
    ASSERT_OK(tl_model_load(&model, path, options, &error));
    tl_options_free(options);
    return model;
}

// The documents of make_training.py.
static inline sample sample_of(const char *name) {
    char path[64];
    snprintf(path, sizeof path, "models/%s", name);
    json_t *model = read_fixture(path);
    json_t *training = read_fixture("training");
    const json_t *tokens = json_object_get(model, "prompt_tokens");
    const json_t *lengths = json_object_get(training, "lengths");
    sample made = {0};
    int targets = 0;
    for (size_t document = 0; document < json_array_size(lengths); document++) {
        const int length = (int)json_integer_value(json_array_get(lengths, document));
        for (int i = 0; i < length; i++, made.count++) {
            const json_t *next = json_array_get(tokens, made.count + 1);
            made.tokens[made.count] = (int)json_integer_value(json_array_get(tokens, made.count));
            made.targets[made.count] = i < length / 3 ? -100 : (int)json_integer_value(next);
            made.positions[made.count] = i;
            targets += i >= length / 3;
        }
    }
    made.weight = 1.0F / (float)targets;
    json_decref(model);
    json_decref(training);
    return made;
}

static inline unsigned mixed(size_t index, size_t salt) {
    const uint64_t value = (index + salt) * 0x9E3779B97F4A7C15;
    return (unsigned)((value ^ value >> 29) * 0xBF58476D1CE4E5B9 >> 48);
}

static inline size_t size_of(const tl_parameter *item) {
    return item->rows * item->columns;
}

// Gives an adapter the values that make_training.py does.
static inline void fill_adapter(tl_trainer *trainer) {
    const tl_parameter *item = NULL;
    for (size_t index = 0; (item = tl_trainer_parameter(trainer, index)); index++) {
        for (size_t i = 0; i < size_of(item); i++) {
            item->values[i] = ((float)mixed(i, strlen(item->name)) - 32768) / 262144;
        }
    }
}

// Gives the summed loss.
static inline double accumulate(tl_trainer *trainer, const sample *block, float weight) {
    double loss = NAN;
    ASSERT_OK(tl_trainer_accumulate(&loss, trainer, block->tokens, block->targets, block->positions,
                                    block->count, weight, &error));
    return loss;
}

static inline void assert_near(double got, double expected, double share, const char *what) {
    if (!(fabs(got - expected) <= share * fabs(expected))) {
        fail_msg("%s: expected %.9g; got %.9g", what, expected, got);
    }
}

#endif
