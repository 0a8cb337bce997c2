// Cache policies, the Q8_0 cache and Self-Extend give the logits and keep the positions that
// transformers and kvpress do; see tests/reference/make_long_context.py.
#include <math.h>
#include <stdlib.h>

#include "harness.h"

enum { MOST_TOKENS = 900, MOST_LOGITS = 384 };

static int integer_at(const json_t *list, size_t index) {
    return (int)json_integer_value(json_array_get(list, index));
}

static void check_held(const tl_sequence *sequence, const json_t *layers) {
    for (size_t i = 0; i < json_array_size(layers); i++) {
        for (size_t head = 0; head < json_array_size(json_array_get(layers, i)); head++) {
            const json_t *expected = json_array_get(json_array_get(layers, i), head);
            int32_t positions[MOST_TOKENS];
            const size_t count = tl_sequence_held(positions, sequence, i, head);
            assert_int_equal(count, json_array_size(expected));
            for (size_t slot = 0; slot < count; slot++) {
                assert_int_equal(positions[slot], integer_at(expected, slot));
            }
        }
    }
}

static double largest_error(const json_t *example, const float *logits, size_t width) {
    double largest = 0;
    for (size_t i = 0; i < list_size(example, "positions"); i++) {
        const json_t *expected = json_array_get(json_object_get(example, "logits"), i);
        const float *own = logits + list_token(example, "positions", i) * width;
        for (size_t token = 0; token < json_array_size(expected); token++) {
            const double gap =
                fabs(own[token] - json_number_value(json_array_get(expected, token)));
            largest = isnan(gap) ? INFINITY : fmax(largest, gap);
        }
    }
    return largest;
}

static void check_example(const json_t *example, double tolerance) {
    static float logits[MOST_TOKENS * MOST_LOGITS];
    tl_token tokens[MOST_TOKENS];
    for (int i = 0; i < MOST_TOKENS; i++) {
        tokens[i] = (i * i * 7 + i * 13 + i / 5) % 331;
    }
    char *settings = json_dumps(json_object_get(example, "options"), 0);
    const rig self = rig_open(text_field(example, "model"), settings);
    tl_options *options = options_from(settings);
    tl_sequence *sequence = NULL;
    ASSERT_OK(tl_sequence_new(&sequence, self.engine, options, &error));
    const size_t width = tl_model_vocabulary_size(self.model);
    const size_t prompt = (size_t)json_integer_value(json_object_get(example, "prompt"));
    const size_t rest = (size_t)json_integer_value(json_object_get(example, "tokens")) - prompt;
    ASSERT_OK(tl_sequence_append(sequence, tokens, prompt, logits, prompt, &error));
    ASSERT_OK(
        tl_sequence_append(sequence, tokens + prompt, rest, logits + prompt * width, rest, &error));
    const double largest = largest_error(example, logits, width);
    print_message("%s %s: %.2g\n", text_field(example, "model"), settings, largest);
    check_held(sequence, json_object_get(example, "held"));
    assert_true(largest < tolerance);
    tl_sequence_free(sequence);
    tl_options_free(options);
    free(settings);
    rig_close(self);
}

// Those whose options hold `word`.
static void check_examples(const char *word, double tolerance) {
    json_t *file = NULL;
    ASSERT_OK(json_read_object(&file, FIXTURES "/long_context.json", &error));
    int count = 0;
    for (size_t i = 0; i < list_size(file, "cases"); i++) {
        const json_t *example = json_array_get(json_object_get(file, "cases"), i);
        char *settings = json_dumps(json_object_get(example, "options"), 0);
        if (strstr(settings, word)) {
            check_example(example, tolerance);
            count++;
        }
        free(settings);
    }
    assert_true(count > 0);
    json_decref(file);
}

TEST(sinks_are_seen_at_their_distance_in_the_cache) {
    check_examples("streaming", 1e-3);
}

TEST(h2o_keeps_what_transformers_attended_to_most) {
    check_examples("h2o", 1e-3);
}

TEST(snapkv_keeps_what_kvpress_keeps) {
    check_examples("snapkv", 1e-3);
}

TEST(pyramidkv_keeps_what_kvpress_keeps) {
    check_examples("pyramidkv", 1e-3);
}

TEST(self_extend_follows_its_matrix_of_distances) {
    check_examples("self_extend_group", 1e-3);
}

// A value that lies on the edge between two codes may round either way.
TEST(the_q8_0_cache_rounds_as_gguf_does) {
    check_examples("q8_0", 0.01);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sinks_are_seen_at_their_distance_in_the_cache),
        cmocka_unit_test(h2o_keeps_what_transformers_attended_to_most),
        cmocka_unit_test(snapkv_keeps_what_kvpress_keeps),
        cmocka_unit_test(pyramidkv_keeps_what_kvpress_keeps),
        cmocka_unit_test(self_extend_follows_its_matrix_of_distances),
        cmocka_unit_test(the_q8_0_cache_rounds_as_gguf_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
