// Adapters give the logits that PEFT computed (see tests/reference/make_adapters.py), and the same
// bits however they are run. They move the logits by 0.3 to 1.
#include <math.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/random.h"
#include "decode/harness.h"
#include "model/adapter.h"
#include "model/identity.h"

enum { TOKENS = 40, WIDTH = 384, PATH_SIZE = 4096 };

#define ADAPTERS FIXTURES "/adapters/"
#define EXACT "{\"kv_type\": \"f32\"}"
#define NAMED                                                \
    "\"lora\": [\"all=" ADAPTERS "llama\", \"some=" ADAPTERS \
    "llama-patterns\", "                                     \
    "\"head=" ADAPTERS "llama-head\"]"

static const char PROMPT[] =
    "The weaver sets the warp on the loom, and the shuttle carries the weft from one side to the "
    "other. There are 240 threads in the warp, and it's the order of their lifting";

typedef struct text {
    char is[PATH_SIZE];
} text;

__attribute__((format(printf, 1, 2))) static text printed(const char *format, ...) {
    text made;
    va_list values;
    va_start(values, format);
    vsnprintf(made.is, sizeof made.is, format, values);
    va_end(values);
    return made;
}

typedef struct scored {
    size_t width;
    float logits[TOKENS * WIDTH];
} scored;

// The logits of the start of `base`'s prompt, from the model at `path`.
static void score(scored *out, const char *base, const char *path, const char *lora,
                  const char *json) {
    json_t *facts = NULL;
    ASSERT_OK(json_read_object(&facts, printed(FIXTURES "/models/%s.json", base).is, &error));
    tl_token prompt[TOKENS];
    for (size_t i = 0; i < TOKENS; i++) {
        prompt[i] = list_token(facts, "prompt_tokens", i);
    }
    json_decref(facts);
    tl_options *options = options_from(json);
    ASSERT_OK(lora ? tl_options_set(options, "lora", lora, &error) : TL_OK);
    rig self = {0};
    tl_sequence *sequence = NULL;
    ASSERT_OK(tl_model_load(&self.model, path, options, &error));
    const uint64_t identity = model_identity(self.model);
    ASSERT_OK(tl_options_set(options, "device", test_device(), &error));
    ASSERT_OK(tl_engine_new(&self.engine, self.model, options, &error));
    ASSERT_OK(tl_sequence_new(&sequence, self.engine, NULL, &error));
    *out = (scored){.width = tl_model_vocabulary_size(self.model)};
    assert_in_range(out->width, 1, WIDTH);
    ASSERT_OK(tl_sequence_append(sequence, prompt, TOKENS, out->logits, TOKENS, &error));
    assert_true(model_identity(self.model) == identity);
    tl_sequence_free(sequence);
    tl_options_free(options);
    rig_close(self);
}

static json_t *cases;

static double distance_to_peft(const char *name, const char *base, const char *path,
                               const char *lora, const char *json) {
    static scored ours;
    score(&ours, base, path, lora, json);
    mapped_file file;
    ASSERT_OK(file_map(&file, printed(ADAPTERS "%s.logits", name).is, &error));
    const size_t count = list_size(cases, "positions") * ours.width;
    assert_int_equal(file.size, count * sizeof(float));
    double largest = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t place = (size_t)list_token(cases, "positions", i / ours.width);
        const float value = ours.logits[place * ours.width + i % ours.width];
        assert_true(isfinite(value));
        largest = fmax(largest, fabsf(value - ((const float *)file.data)[i]));
    }
    file_unmap(&file);
    print_message("%s on %s %s: %.2g\n", name, strrchr(path, '/') + 1, json, largest);
    return largest;
}

static text model_path(const char *name, const char *form) {
    return printed(FIXTURES "/models/%s%s", name, form);
}

// Each model is a folder, and most are a GGUF file too.
static void for_each_case(void (*check)(const char *name, const char *base, const char *path)) {
    const char *name = NULL;
    const json_t *base = NULL;
    assert_true(json_object_size(json_object_get(cases, "models")) > 0);
    json_object_foreach (json_object_get(cases, "models"), name, base) {
        check(name, json_string_value(base), model_path(json_string_value(base), "").is);
        const text file = model_path(json_string_value(base), ".gguf");
        if (path_kind_of(file.is) == PATH_FILE) {
            check(name, json_string_value(base), file.is);
        }
    }
}

static void check_applied(const char *name, const char *base, const char *path) {
    assert_true(distance_to_peft(name, base, path, printed(ADAPTERS "%s", name).is, EXACT) < 1e-4);
}

TEST(pefts_adapters_give_pefts_logits) {
    for_each_case(check_applied);
}

static void check_merged(const char *name, const char *base, const char *path) {
    const text lora = printed(ADAPTERS "%s", name);
    const tl_convert_options options = {
        .size = sizeof options, .type = "f32", .threads = 2, .lora = lora.is};
    static const char *const forms[] = {"", ".gguf"};
    const bool fits_gguf = path_kind_of(model_path(base, ".gguf").is) == PATH_FILE;
    for (size_t i = 0; i < (fits_gguf ? COUNT_OF(forms) : 1); i++) {
        const text out =
            printed("%s%s-from-%s-out%s", scratch_path(""), name, strrchr(path, '/') + 1, forms[i]);
        ASSERT_OK(tl_model_convert(path, out.is, &options, &error));
        assert_true(distance_to_peft(name, base, out.is, NULL, EXACT) < 1e-4);
    }
}

TEST(merged_adapters_give_pefts_logits) {
    for_each_case(check_merged);
}

// The bound is that of q8_0 without an adapter, in tests/model/test_reference.c.
TEST(a_quantised_base_stays_near_peft) {
    const text path = model_path("llama", "");
    const char *json = "{\"weights\": \"q8_0\"}";
    assert_true(distance_to_peft("llama", "llama", path.is, NULL, json) > 2);
    assert_true(distance_to_peft("llama", "llama", path.is, ADAPTERS "llama", json) < 0.8);
    assert_true(distance_to_peft("llama-head", "llama", path.is, ADAPTERS "llama-head", json) <
                0.8);
    // PEFT's copy of the embeddings still counts as the model's own.
    rig_close(rig_open("llama", "{\"weights\": \"q4_k_m\", " NAMED "}"));
}

static const struct {
    const char *model;
    adapter_settings settings;
} OURS[] = {
    {"gpt2", {.rank = 4, .alpha = 8}},
    {"llama", {"q_proj, mlp.up_proj,lm_head", 3, 1.5, true, 1}},
    {"phi3", {.targets = "all-linear", .rank = 8, .alpha = 8}},
    {"bloom", {.targets = "all-linear", .rank = 2, .alpha = 4}},
    {"gemma3-vision", {.targets = "all-linear", .rank = 2, .alpha = 4}},
};

static void write_ours(size_t index, const char *folder, bool fresh) {
    rig base = rig_open(OURS[index].model, "{}");
    adapter *made = NULL;
    ASSERT_OK(adapter_new(&made, base.model, &OURS[index].settings, &error));
    uint64_t state = random_start(index);
    for (size_t m = 0; !fresh && m < made->module_count; m++) {
        for (int i = 0; i < made->modules[m].outputs * made->modules[m].rank; i++) {
            made->modules[m].b[i] = (float)(random_uniform(&state) - 0.5) / 2;
        }
    }
    ASSERT_OK(adapter_write(made, folder, OURS[index].model, &error));
    adapter *read = NULL;
    ASSERT_OK(adapter_read(&read, base.model, folder, &error));
    assert_int_equal(read->value_count, made->value_count);
    assert_memory_equal(read->values, made->values, made->value_count * sizeof(float));
    adapter_free(read);
    adapter_free(made);
    rig_close(base);
}

TEST(a_fresh_adapter_changes_no_bit_and_peft_reads_a_trained_one_as_we_do) {
    static scored with;
    static scored without;
    for (size_t i = 0; i < COUNT_OF(OURS); i++) {
        const char *base = OURS[i].model;
        const text name = printed("ours-%s", base);
        const text path = model_path(base, "");
        const char *folder = scratch_path(name.is);
        write_ours(i, folder, true);
        score(&with, base, path.is, folder, "{}");
        score(&without, base, path.is, NULL, "{}");
        assert_memory_equal(&with, &without, sizeof with);
        write_ours(i, folder, false);
        assert_true(distance_to_peft(name.is, base, path.is, folder, EXACT) < 1e-4);
    }
}

TEST(a_target_that_is_no_linear_layer_is_refused_with_those_that_are) {
    rig base = rig_open("gpt2", "{}");
    adapter *made = NULL;
    adapter_settings settings = {.targets = "c_attn,q_proj", .rank = 8, .alpha = 8};
    ASSERT_FAILS(adapter_new(&made, base.model, &settings, &error), TL_ERR_ARGUMENT,
                 "\"q_proj\" is no linear layer of this model; it has attn.c_attn, attn.c_proj");
    settings.rank = ADAPTER_MAX_RANK + 1;
    ASSERT_FAILS(adapter_new(&made, base.model, &settings, &error), TL_ERR_ARGUMENT, "rank");
    rig_close(base);
}

TEST(threads_batch_and_instruction_set_change_no_bit) {
    static const char *const models[][2] = {
        {"gpt2", "f32"}, {"llama", "q8_0"}, {"phi3", "f16"}, {"gemma2", "f32"}};
    static const char *const ways[] = {"\"threads\": 3, \"batch_size\": 13", "\"batch_size\": 1",
                                       "\"isa\": \"scalar\""};
    static scored first;
    static scored other;
    for (size_t m = 0; m < COUNT_OF(models); m++) {
        const char *name = models[m][0];
        const text lora = printed(ADAPTERS "%s", name);
        for (size_t w = 0; w <= COUNT_OF(ways); w++) {
            const text json = printed("{\"weights\": \"%s\", %s}", models[m][1],
                                      w > 0 ? ways[w - 1] : "\"threads\": 1");
            score(w > 0 ? &other : &first, name, model_path(name, "").is, lora.is, json.is);
            if (w > 0) {
                assert_memory_equal(&first, &other, sizeof first);
            }
        }
    }
}

static const char *const METHODS[] = {
    "\"logprobs\": 2, \"prompt_logprobs\": 0",
    "\"logprobs\": 2, \"temperature\": 1, \"n\": 2",
    "\"logprobs\": 2, \"draft\": \"jacobi\"",
    "\"regex\": \"(the|warp| [a-c]){9}\"",
    "\"num_beams\": 3",
    "\"penalty_alpha\": 0.6, \"top_k\": 3",
    "\"dola_layers\": [0, 1], \"logprobs\": 1",
};

static text request_for(size_t index, const char *name) {
    return printed("{\"seed\": 1, \"max_tokens\": 10, \"lora\": [%s], %s}",
                   name ? printed("\"%s\"", name).is : "", METHODS[index]);
}

// All have one prompt, so a page that crossed from one adapter to another would show.
TEST(requests_that_share_passes_get_what_each_would_get_alone) {
    static const char *const names[] = {"all", NULL, "head", "some"};
    static const char *const alone[] = {"{\"lora\": \"" ADAPTERS "llama\"}", "{}",
                                        "{\"lora\": \"" ADAPTERS "llama-head\"}",
                                        "{\"lora\": \"" ADAPTERS "llama-patterns\"}"};
    enum { COUNT = COUNT_OF(names) * COUNT_OF(METHODS) };
    json_t *expected[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        rig own = rig_open("llama", alone[i % COUNT_OF(names)]);
        expected[i] = generate(own, PROMPT, request_for(i / COUNT_OF(names), NULL).is);
        assert_true(i == 0 || i >= COUNT_OF(names) || !json_equal(expected[i], expected[i - 1]));
        rig_close(own);
    }
    rig shared = rig_open("llama", "{\"batch_size\": 100, " NAMED "}");
    for (int round = 0; round < 2; round++) {
        tl_request *requests[COUNT];
        for (size_t i = 0; i < COUNT; i++) {
            const text json = request_for(i / COUNT_OF(names), names[i % COUNT_OF(names)]);
            requests[i] = submit(shared, PROMPT, json.is);
        }
        for (size_t i = 0; i < COUNT; i++) {
            json_t *result = finish(shared, requests[i]);
            assert_true(json_equal(result, expected[i]));
            json_decref(result);
        }
    }
    for (size_t i = 0; i < COUNT; i++) {
        json_decref(expected[i]);
    }
    rig_close(shared);
}

// A merged model has no adapter for a draft's or a search's own rows to miss.
TEST(every_method_picks_the_tokens_of_the_merged_model) {
    const tl_convert_options options = {
        .size = sizeof options, .type = "f32", .lora = ADAPTERS "gpt2"};
    rig merged = {0};
    tl_options *exact = options_from(EXACT);
    ASSERT_OK(
        tl_model_convert(model_path("gpt2", "").is, scratch_path("merged"), &options, &error));
    ASSERT_OK(tl_model_load(&merged.model, scratch_path("merged"), NULL, &error));
    ASSERT_OK(tl_engine_new(&merged.engine, merged.model, exact, &error));
    rig adapted = rig_open("gpt2", "{\"kv_type\": \"f32\", \"lora\": \"" ADAPTERS "gpt2\"}");
    for (size_t i = 0; i < COUNT_OF(METHODS); i++) {
        json_t *ours = generate(adapted, PROMPT, request_for(i, NULL).is);
        json_t *theirs = generate(merged, PROMPT, request_for(i, NULL).is);
        assert_true(json_equal(json_object_get(ours, "tokens"), json_object_get(theirs, "tokens")));
        json_decref(ours);
        json_decref(theirs);
    }
    tl_options_free(exact);
    rig_close(adapted);
    rig_close(merged);
}

static int64_t cached_tokens(rig self, const char *json) {
    json_t *result = finish_whole(self, submit(self, PROMPT, json));
    const json_t *count = json_object_get(json_object_get(result, "usage"), "cached_tokens");
    const int64_t value = json_integer_value(count);
    json_decref(result);
    return value;
}

TEST(each_adapter_reuses_its_own_prefixes_only) {
    static const char *const picks[] = {"{\"max_tokens\": 1}",
                                        "{\"max_tokens\": 1, \"lora\": \"all\"}",
                                        "{\"max_tokens\": 1, \"lora\": \"some\"}"};
    rig self = rig_open("llama", "{" NAMED "}");
    for (size_t i = 0; i < 2 * COUNT_OF(picks); i++) {
        const int64_t count = cached_tokens(self, picks[i % COUNT_OF(picks)]);
        assert_true(i < COUNT_OF(picks) ? count == 0 : count > 32);
    }
    rig_close(self);
}

TEST(a_request_picks_by_name_and_never_by_path) {
    rig self = rig_open("llama", "{\"lora\": [\"a=" ADAPTERS "llama\", \"" ADAPTERS
                                 "llama-head\", \"b=" ADAPTERS "llama\"]}");
    assert_string_equal(tl_engine_adapter_name(self.engine, 0), "a");
    assert_string_equal(tl_engine_adapter_name(self.engine, 1), "b");
    assert_null(tl_engine_adapter_name(self.engine, 2));
    assert_null(tl_engine_adapter_name(self.engine, SIZE_MAX));
    tl_request *request = NULL;
    ASSERT_FAILS(try_submit(&request, self, "a", "{\"lora\": \"" ADAPTERS "llama\"}", &error),
                 TL_ERR_ARGUMENT, "no adapter was loaded under the name");
    ASSERT_FAILS(try_submit(&request, self, "a", "{\"lora\": [\"a\", \"b\"]}", &error),
                 TL_ERR_ARGUMENT, "only one adapter");
    rig_close(self);
}

// With --write FOLDER, it only writes the adapters that PEFT is to read.
int main(int count, char **words) {
    if (count == 3 && strcmp(words[1], "--write") == 0) {
        for (size_t i = 0; i < COUNT_OF(OURS); i++) {
            write_ours(i, printed("%s/%s", words[2], OURS[i].model).is, false);
        }
        return 0;
    }
    if (json_read_object(&cases, ADAPTERS "cases.json", NULL) != TL_OK) {
        return 1;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pefts_adapters_give_pefts_logits),
        cmocka_unit_test(merged_adapters_give_pefts_logits),
        cmocka_unit_test(a_quantised_base_stays_near_peft),
        cmocka_unit_test(a_fresh_adapter_changes_no_bit_and_peft_reads_a_trained_one_as_we_do),
        cmocka_unit_test(a_target_that_is_no_linear_layer_is_refused_with_those_that_are),
        cmocka_unit_test(threads_batch_and_instruction_set_change_no_bit),
        cmocka_unit_test(requests_that_share_passes_get_what_each_would_get_alone),
        cmocka_unit_test(every_method_picks_the_tokens_of_the_merged_model),
        cmocka_unit_test(each_adapter_reuses_its_own_prefixes_only),
        cmocka_unit_test(a_request_picks_by_name_and_never_by_path),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    json_decref(cases);
    return failures;
}
