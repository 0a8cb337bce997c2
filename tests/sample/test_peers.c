// Each step's kept set and probabilities against those of transformers or llama.cpp.
#include <math.h>

#include "base/json.h"
#include "support/testing.h"
#include "tokenloom/sample.h"

enum { LONGEST = 512 };

static double field(const json_t *object, const char *name) {
    return json_number_value(json_object_get(object, name));
}

static double item(const json_t *object, const char *name, size_t index) {
    return json_number_value(json_array_get(json_object_get(object, name), index));
}

static size_t length(const json_t *object, const char *name) {
    const size_t count = json_array_size(json_object_get(object, name));
    assert_true(count <= LONGEST);
    return count;
}

static tl_sampling numbers_of(const json_t *settings) {
    return (tl_sampling){
        .size = sizeof(tl_sampling),
        .repetition_penalty = field(settings, "repetition_penalty"),
        .dry_multiplier = field(settings, "dry_multiplier"),
        .dry_base = field(settings, "dry_base"),
        .dry_allowed_length = (size_t)field(settings, "dry_allowed_length"),
        .dry_window = (size_t)field(settings, "dry_window"),
        .min_tokens = (size_t)field(settings, "min_tokens"),
        .no_repeat_ngram_size = (size_t)field(settings, "no_repeat_ngram_size"),
        .temperature = field(settings, "temperature"),
        .top_n_sigma = field(settings, "top_n_sigma"),
        .top_k = (size_t)field(settings, "top_k"),
        .top_p = field(settings, "top_p"),
        .min_p = field(settings, "min_p"),
        .typical_p = field(settings, "typical_p"),
        .epsilon_cutoff = field(settings, "epsilon_cutoff"),
        .eta_cutoff = field(settings, "eta_cutoff"),
        .xtc_probability = field(settings, "xtc_probability"),
        .xtc_threshold = field(settings, "xtc_threshold"),
        .mirostat_tau = field(settings, "mirostat_tau"),
        .mirostat_eta = field(settings, "mirostat_eta"),
    };
}

static void find_distribution(float *out, const json_t *test, const tl_tokenizer *tokenizer) {
    const json_t *settings = json_object_get(test, "settings");
    tl_sampling sampling = numbers_of(settings);
    double mu = 2 * sampling.mirostat_tau;
    sampling.mirostat_mu = mu > 0 ? &mu : NULL;
    sampling.end_tokens = &(tl_token){0};
    sampling.end_token_count = 1;
    const char *breakers[LONGEST];
    sampling.dry_sequence_breakers = breakers;
    sampling.dry_sequence_breaker_count = length(settings, "dry_sequence_breakers");
    sampling.dry_tokenizer = tokenizer;
    for (size_t i = 0; i < sampling.dry_sequence_breaker_count; i++) {
        breakers[i] = json_string_value(
            json_array_get(json_object_get(settings, "dry_sequence_breakers"), i));
    }
    tl_token seen[LONGEST];
    const tl_history history = {seen, length(test, "history"), (size_t)field(test, "prompt_count")};
    for (size_t i = 0; i < history.count; i++) {
        seen[i] = (tl_token)item(test, "history", i);
    }
    float logits[LONGEST];
    for (size_t id = 0; id < LONGEST; id++) {
        logits[id] = -INFINITY;
    }
    for (size_t i = 0; i < length(test, "ids"); i++) {
        logits[(size_t)item(test, "ids", i)] = (float)item(test, "logits", i);
    }
    tl_sampler *sampler = NULL;
    ASSERT_OK(tl_sampler_new(&sampler, (size_t)field(test, "size"), &error));
    ASSERT_OK(tl_sample_distribution(out, sampler, logits, &sampling, &history, &error));
    tl_sampler_free(sampler);
}

TEST(every_step_gives_the_distribution_of_its_peer) {
    json_t *fixture = NULL;
    tl_tokenizer *tokenizer = NULL;
    ASSERT_OK(json_read_object(&fixture, FIXTURES "/samplers.json", &error));
    ASSERT_OK(tl_tokenizer_load(&tokenizer, FIXTURES "/models/llama/tokenizer.json", NULL, &error));
    const json_t *cases = json_object_get(fixture, "cases");
    assert_true(json_array_size(cases) > 200);
    for (size_t index = 0; index < json_array_size(cases); index++) {
        const json_t *test = json_array_get(cases, index);
        float got[LONGEST];
        find_distribution(got, test, tokenizer);
        for (size_t i = 0; i < length(test, "ids"); i++) {
            // The bound is relative, so a token that the peer drops must have no chance.
            const size_t id = (size_t)item(test, "ids", i);
            const double expected = item(test, "probabilities", i);
            if (!(fabs(got[id] - expected) <= 3e-5 * expected + 1e-36)) {
                fail_msg("case %zu: token %zu has %g, not %g", index, id, got[id], expected);
            }
        }
    }
    tl_tokenizer_free(tokenizer);
    json_decref(fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_step_gives_the_distribution_of_its_peer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
