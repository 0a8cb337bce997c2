// Out of memory in loading a model and generating with it.
#include <stdio.h>
#include <string.h>

#include "memory/sweep.h"
#include "tokenloom/tokenloom.h"

#define FOLDER FIXTURES "/models/mistral"

typedef struct job {
    const char *path;  // of a model to load, or NULL for the shared one
    const char *options;
    tl_prompt_kind kind;
    const char *prompt;
} job;

static tl_model *shared;

static int load_shared(void **state) {
    (void)state;
    ASSERT_OK(tl_model_load(&shared, FOLDER, NULL, &error));
    return 0;
}

static int free_shared(void **state) {
    (void)state;
    tl_model_free(shared);
    return 0;
}

// Figures of speed may differ: a draft or a cache that gets no memory is done without.
static void drop_figures(char *json, const char *key) {
    for (char *start = strstr(json, key); start; start = strstr(start, key)) {
        const char *end = strchr(start, '}');
        memmove(start, end, strlen(end) + 1);
    }
}

static tl_status add_result(answer *out, const tl_request *request, tl_error *error) {
    TRY(tl_request_status(request, error));
    char *json = NULL;
    TRY(tl_request_result(&json, request, error));
    drop_figures(json, "\"timings\"");
    drop_figures(json, "\"drafts\"");
    drop_figures(json, "\"cached_tokens\"");
    answer_take(out, json);
    for (size_t i = 0; i < tl_request_sequence_count(request); i++) {
        size_t count = 0;
        const tl_token *tokens = tl_request_tokens(tl_request_sequence(request, i), &count);
        answer_add(out, tokens, count * sizeof *tokens);
    }
    return TL_OK;
}

static tl_status generate(answer *out, const job *self, const tl_model *model,
                          const tl_options *options, tl_error *error) {
    tl_engine *engine = NULL;
    TRY(tl_engine_new(&engine, model, options, error));
    const char *prompt = self->prompt ? self->prompt : "ab ab";
    tl_request *request = NULL;
    tl_status status =
        tl_request_prepare(&request, engine, self->kind, prompt, strlen(prompt), options, error);
    if (status == TL_OK) {
        tl_request_submit(request);
        while (tl_engine_step(engine) > 0) {
        }
        status = add_result(out, request, error);
    }
    tl_request_free(request);
    tl_engine_free(engine);
    return status;
}

static tl_status set_options(tl_options *options, const char *json, tl_error *error) {
    TRY(tl_options_set_integer(options, "threads", 1, error));
    TRY(tl_options_set_integer(options, "batch_size", 16, error));
    TRY(tl_options_set_integer(options, "seed", 1, error));
    TRY(tl_options_set(options, "max_tokens", "3", error));
    return tl_options_set_json(options, json, strlen(json), error);
}

static tl_status run(answer *out, const void *given, tl_error *error) {
    const job *self = given;
    tl_options *options = NULL;
    TRY(tl_options_new(&options, error));
    tl_model *own = NULL;
    tl_status status = set_options(options, self->options, error);
    if (status == TL_OK && self->path) {
        status = tl_model_load(&own, self->path, options, error);
    }
    if (status == TL_OK) {
        status = generate(out, self, own ? own : shared, options, error);
    }
    tl_model_free(own);
    tl_options_free(options);
    return status;
}

static void sweep_options(const char *options) {
    sweep(run, &(job){.options = options});
}

TEST(loading_a_gguf_file) {
    sweep(run, &(job){.path = FIXTURES "/models/split-00001-of-00003.gguf",
                      .options = "{\"weights\": \"q8_0\", \"threads\": 2}"});
}

TEST(loading_a_folder) {
    sweep(run, &(job){.path = FOLDER, .options = "{\"max_tokens\": 1}"});
}

static tl_status describe(answer *out, const void *path, tl_error *error) {
    char *json = NULL;
    TRY(tl_model_describe(&json, path, NULL, error));
    answer_take(out, json);
    return TL_OK;
}

TEST(describing_a_model) {
    sweep(describe, FOLDER ".gguf");
}

TEST(sampling_with_scores) {
    sweep_options(
        "{\"n\": 2, \"top_p\": 0.9, \"logprobs\": 1, \"prompt_logprobs\": 0, \"trace\": true, "
        "\"stop\": [\"zz\"], \"logit_bias\": {\"5\": 1}, \"dry_multiplier\": 1, "
        "\"no_repeat_ngram_size\": 2, \"repetition_penalty\": 1.1, \"watermark_key\": 1}");
}

TEST(guided_answers) {
    sweep_options("{\"schema\": {\"items\": {\"enum\": [1, true]}, \"type\": \"array\"}}");
    sweep_options("{\"choice\": [\"the loom\", \"a thread\"], \"max_tokens\": 8}");
}

TEST(drafts) {
    sweep_options("{\"draft\": \"lookup\", \"allowed_tokens\": [65, 66], \"max_tokens\": 6}");
    sweep_options("{\"draft\": \"jacobi\"}");
    sweep_options("{\"draft_model\": \"" FOLDER ".gguf\"}");
}

TEST(searches) {
    sweep_options("{\"num_beams\": 3, \"n\": 2, \"logprobs\": 0}");
    sweep_options("{\"num_beams\": 2, \"num_beam_groups\": 2, \"regex\": \"[a-z]+\"}");
    sweep_options("{\"penalty_alpha\": 0.6, \"top_k\": 2}");
    sweep_options("{\"negative_prompt\": \"c\"}");
    sweep_options("{\"dola_layers\": [0]}");
}

TEST(an_adapter) {
    sweep_options("{\"lora\": \"" FIXTURES "/adapters/mistral\"}");
}

TEST(a_cache_policy) {
    sweep_options("{\"kv_policy\": \"h2o\", \"kv_budget\": 4, \"kv_interval\": 1}");
}

TEST(a_conversation) {
    sweep(run, &(job){.options = "{\"system\": \"s\", \"chat_template_kwargs\": {\"a\": 1}, "
                                 "\"chat_template\": \"{{ messages[-1].content }}{{ a }}\"}",
                      .kind = TL_PROMPT_MESSAGES,
                      .prompt = "[{\"role\": \"user\", \"content\": \"ab\"}]"});
}

TEST(a_tool_call) {
    static const char OPTIONS[] =
        "{\"tools\": [{\"type\": \"function\", \"function\": {\"name\": \"f\"}}], "
        "\"tool_choice\": \"f\", \"max_tokens\": 50, \"draft\": \"guide\", \"chat_template\": \""
        "{{ tools[0].function.name }}{% for m in messages %}{% for c in m.tool_calls or [] %}"
        "<tool_call>{\\\"name\\\": {{ c.function.name | tojson }}, \\\"arguments\\\": "
        "{{ c.function.arguments | tojson }}}</tool_call>{% endfor %}{% endfor %}\"}";
    sweep(run, &(job){.options = OPTIONS,
                      .kind = TL_PROMPT_MESSAGES,
                      .prompt = "[{\"role\": \"user\", \"content\": \"a\"}]"});
}

static tl_status write_and_read_cache(answer *out, const void *path, tl_error *error) {
    char options[256];
    snprintf(options, sizeof options, "{\"prompt_cache\": \"%s\"}", (const char *)path);
    remove(path);
    TRY(run(out, &(job){.options = options}, error));
    return run(out, &(job){.options = options}, error);
}

TEST(a_prompt_cache) {
    sweep(write_and_read_cache, scratch_path("prompt.cache"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loading_a_gguf_file),
        cmocka_unit_test(loading_a_folder),
        cmocka_unit_test(describing_a_model),
        cmocka_unit_test(sampling_with_scores),
        cmocka_unit_test(guided_answers),
        cmocka_unit_test(drafts),
        cmocka_unit_test(searches),
        cmocka_unit_test(an_adapter),
        cmocka_unit_test(a_cache_policy),
        cmocka_unit_test(a_conversation),
        cmocka_unit_test(a_tool_call),
        cmocka_unit_test(a_prompt_cache),
    };
    return cmocka_run_group_tests(tests, load_shared, free_shared);
}
