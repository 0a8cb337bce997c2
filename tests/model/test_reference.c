// The tiny models give the logits and greedy tokens that transformers computed from them; see
// tests/reference/make_models.py. Their logits have a standard deviation of about 1.5.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/json.h"
#include "base/sizes.h"
#include "support/testing.h"
#include "tokenloom/tokenloom.h"

enum { MOST_TOKENS = 384, MOST_LOGITS = 384, GREEDY_TOKENS = 64, PATH_SIZE = 4096 };

static const char *const ARCHITECTURES[] = {"gpt2",   "llama",      "qwen2",         "qwen3",
                                            "llama3", "qwen3-yarn", "mistral",       "gemma2",
                                            "gemma3", "phi3",       "phi3-longrope", "bloom"};
static const char *const FORMS[] = {"", ".gguf"};

// A model, an empty sequence on it, and what is expected of them.
typedef struct subject {
    char path[PATH_SIZE];
    tl_model *model;
    tl_engine *engine;
    tl_sequence *sequence;
    json_t *expected;
    mapped_file expected_logits;  // [positions, vocabulary]
    tl_token prompt[MOST_TOKENS];
    size_t prompt_length;
    size_t vocabulary;
} subject;

static json_int_t expected_item(const subject *self, const char *list, size_t index) {
    const json_t *item = json_array_get(json_object_get(self->expected, list), index);
    assert_non_null(item);
    return json_integer_value(item);
}

static void read_expected(subject *self, const char *name) {
    char path[PATH_SIZE];
    snprintf(path, sizeof path, FIXTURES "/models/%s.logits", name);
    ASSERT_OK(file_map(&self->expected_logits, path, &error));
    snprintf(path, sizeof path, FIXTURES "/models/%s.json", name);
    ASSERT_OK(json_read_object(&self->expected, path, &error));
    self->prompt_length = json_array_size(json_object_get(self->expected, "prompt_tokens"));
    assert_in_range(self->prompt_length, 1, MOST_TOKENS);
    for (size_t i = 0; i < self->prompt_length; i++) {
        self->prompt[i] = (tl_token)expected_item(self, "prompt_tokens", i);
    }
}

static void open_subject(subject *self, const char *name, const char *form, const char *settings) {
    read_expected(self, name);
    snprintf(self->path, sizeof self->path, FIXTURES "/models/%s%s", name, form);
    tl_options *options = NULL;
    ASSERT_OK(tl_options_new(&options, &error));
    ASSERT_OK(tl_options_set_json(options, settings, strlen(settings), &error));
    ASSERT_OK(tl_options_set(options, "device", test_device(), &error));
    ASSERT_OK(tl_model_load(&self->model, self->path, options, &error));
    ASSERT_OK(tl_engine_new(&self->engine, self->model, options, &error));
    ASSERT_OK(tl_sequence_new(&self->sequence, self->engine, NULL, &error));
    tl_options_free(options);
    self->vocabulary = tl_model_vocabulary_size(self->model);
    assert_in_range(self->vocabulary, 1, MOST_LOGITS);
}

static void close_subject(subject *self) {
    tl_sequence_free(self->sequence);
    tl_engine_free(self->engine);
    tl_model_free(self->model);
    json_decref(self->expected);
    file_unmap(&self->expected_logits);
}

// Holds each logit within `most` of the reference, and their root mean square within `typical`.
static void check_logits(const char *name, const char *form, const char *settings, double most,
                         double typical) {
    static float logits[MOST_TOKENS * MOST_LOGITS];
    subject self = {0};
    open_subject(&self, name, form, settings);
    ASSERT_OK(tl_sequence_append(self.sequence, self.prompt, self.prompt_length, logits,
                                 self.prompt_length, &error));
    const float *expected = (const float *)self.expected_logits.data;
    const size_t count = self.expected_logits.size / sizeof(float);
    double largest = 0;
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t row = (size_t)expected_item(&self, "positions", i / self.vocabulary);
        const double difference = logits[row * self.vocabulary + i % self.vocabulary] - expected[i];
        largest = fmax(largest, fabs(difference));
        squares += difference * difference;
    }
    const double root_mean_square = sqrt(squares / (double)count);
    print_message("%s%s %s: largest %.2g, rms %.2g\n", name, form, settings, largest,
                  root_mean_square);
    assert_true(largest <= most && root_mean_square <= typical);  // false for NaN too
    close_subject(&self);
}

static void check_every_model(const char *settings, double most, double typical) {
    for (size_t i = 0; i < COUNT_OF(ARCHITECTURES); i++) {
        for (size_t form = 0; form < COUNT_OF(FORMS); form++) {
            check_logits(ARCHITECTURES[i], FORMS[form], settings, most, typical);
        }
    }
}

static void check_greedy_tokens(const char *name, const char *form) {
    float logits[MOST_LOGITS];
    subject self = {0};
    open_subject(&self, name, form, "{\"kv_type\": \"f32\"}");
    ASSERT_OK(
        tl_sequence_append(self.sequence, self.prompt, self.prompt_length, logits, 1, &error));
    for (size_t step = 0; step < GREEDY_TOKENS; step++) {
        tl_token best = 0;
        for (tl_token token = 1; (size_t)token < self.vocabulary; token++) {
            best = logits[token] > logits[best] ? token : best;
        }
        if (best != expected_item(&self, "greedy_tokens", step)) {
            fail_msg("%s: greedy token %zu is %d", self.path, step, best);
        }
        ASSERT_OK(tl_sequence_append(self.sequence, &best, 1, logits, 1, &error));
    }
    close_subject(&self);
}

TEST(logits_match_transformers_with_an_f32_cache) {
    check_every_model("{\"kv_type\": \"f32\"}", 1e-3, 1e-4);
}

// This one also has its own scale for the queries, and a list of its layers' kinds.
TEST(the_language_model_of_a_multimodal_gemma_matches_transformers) {
    check_logits("gemma3-vision", "", "{\"kv_type\": \"f32\"}", 1e-3, 1e-4);
    check_greedy_tokens("gemma3-vision", "");
}

TEST(greedy_tokens_match_transformers) {
    for (size_t i = 0; i < COUNT_OF(ARCHITECTURES); i++) {
        for (size_t form = 0; form < COUNT_OF(FORMS); form++) {
            check_greedy_tokens(ARCHITECTURES[i], FORMS[form]);
        }
    }
}

TEST(an_f16_cache_costs_only_its_rounding) {
    check_every_model("{\"kv_type\": \"f16\"}", 0.02, 0.003);
}

// The reference has the same weights, so only the rounding of activations to 8 bits is left.
TEST(quantised_files_match_transformers_on_their_decoded_weights) {
    check_logits("llama-q8_0", ".gguf", "{\"kv_type\": \"f32\"}", 0.4, 0.06);
    check_logits("llama-q4_0", ".gguf", "{\"kv_type\": \"f32\"}", 0.4, 0.06);
}

// Unrelated logits would differ by a root mean square of about 2. The largest error is up to 8
// times the root mean square, as with an f16 cache.
TEST(quantising_at_load_stays_near_the_float_weights) {
    for (size_t i = 0; i < COUNT_OF(ARCHITECTURES); i++) {
        const bool whole_blocks = strcmp(ARCHITECTURES[i], "bloom") != 0;
        for (size_t form = 0; whole_blocks && form < COUNT_OF(FORMS); form++) {
            check_logits(ARCHITECTURES[i], FORMS[form], "{\"weights\": \"q8_0\"}", 1.2, 0.15);
            check_logits(ARCHITECTURES[i], FORMS[form], "{\"weights\": \"q4_0\"}", 6, 1);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(logits_match_transformers_with_an_f32_cache),
        cmocka_unit_test(the_language_model_of_a_multimodal_gemma_matches_transformers),
        cmocka_unit_test(greedy_tokens_match_transformers),
        cmocka_unit_test(an_f16_cache_costs_only_its_rounding),
        cmocka_unit_test(quantised_files_match_transformers_on_their_decoded_weights),
        cmocka_unit_test(quantising_at_load_stays_near_the_float_weights),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
