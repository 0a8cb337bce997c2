// What the tests of the decode loop share: tiny models, and options and results as JSON.
#ifndef DECODE_HARNESS_H
#define DECODE_HARNESS_H

#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "base/sizes.h"
#include "decode/request.h"
#include "support/testing.h"
#include "tokenloom/tokenloom.h"

typedef struct rig {
    tl_model *model;
    tl_engine *engine;
} rig;

static inline tl_options *options_from(const char *json) {
    tl_options *options = NULL;
    ASSERT_OK(tl_options_new(&options, &error));
    ASSERT_OK(tl_options_set_json(options, json, strlen(json), &error));
    return options;
}

static inline rig rig_open(const char *name, const char *json) {
    char path[4096];
    snprintf(path, sizeof path, "%s/models/%s", FIXTURES, name);
    tl_options *options = options_from(json);
    if (!option_given(options, "device")) {
        ASSERT_OK(tl_options_set(options, "device", test_device(), &error));
    }
    rig self = {0};
    ASSERT_OK(tl_model_load(&self.model, path, options, &error));
    ASSERT_OK(tl_engine_new(&self.engine, self.model, options, &error));
    tl_options_free(options);
    return self;
}

static inline size_t rig_cache_bytes(rig self) {
    return cache_bytes_in_use(runner_cache(self.engine->runner));
}

static inline void rig_forget_prefixes(rig self) {
    prefixes_trim(&self.engine->prefixes, 0);
}

static inline void rig_close(rig self) {
    rig_forget_prefixes(self);
    assert_int_equal(rig_cache_bytes(self), 0);
    tl_engine_free(self.engine);
    tl_model_free(self.model);
}

static inline tl_status try_submit(tl_request **out, rig self, const char *prompt, const char *json,
                                   tl_error *error) {
    tl_options *options = options_from(json);
    const tl_status status =
        tl_request_from_text(out, self.engine, prompt, strlen(prompt), options, error);
    tl_options_free(options);
    return status;
}

static inline tl_request *submit(rig self, const char *prompt, const char *json) {
    tl_request *request = NULL;
    ASSERT_OK(try_submit(&request, self, prompt, json, &error));
    return request;
}

static inline tl_request *submit_ids(rig self, const tl_token *tokens, size_t count,
                                     const char *json) {
    tl_options *options = options_from(json);
    tl_request *request = NULL;
    ASSERT_OK(tl_request_from_tokens(&request, self.engine, tokens, count, options, &error));
    tl_options_free(options);
    return request;
}

// The memory of 32 tokens.
static inline size_t rig_page_bytes(rig self) {
    return budget_bytes_for(self.engine, 1);
}

static inline size_t token_count(const tl_request *request) {
    size_t count = 0;
    tl_request_tokens(request, &count);
    return count;
}

// Steps until the request ends, frees it, and gives its result.
static inline json_t *finish_whole(rig self, tl_request *request) {
    while (tl_request_finish_reason(request) == TL_FINISH_NONE) {
        tl_engine_step(self.engine);
    }
    ASSERT_OK(tl_request_status(request, &error));
    char *text = NULL;
    ASSERT_OK(tl_request_result(&text, request, &error));
    json_t *result = NULL;
    ASSERT_OK(json_parse(&result, text, strlen(text), "result", &error));
    tl_free(text);
    tl_request_free(request);
    return result;
}

// Removes the parts of a result that depend on how the work was run.
static inline json_t *without_work(json_t *result) {
    for (size_t i = 0; i < json_array_size(json_object_get(result, "sequences")); i++) {
        without_work(json_array_get(json_object_get(result, "sequences"), i));
    }
    assert_int_equal(json_object_del(result, "drafts"), 0);
    assert_int_equal(json_object_del(result, "timings"), 0);
    assert_int_equal(json_object_del(json_object_get(result, "usage"), "cached_tokens"), 0);
    return result;
}

static inline json_t *finish(rig self, tl_request *request) {
    return without_work(finish_whole(self, request));
}

static inline json_t *generate(rig self, const char *prompt, const char *json) {
    return finish(self, submit(self, prompt, json));
}

static inline const char *text_field(const json_t *object, const char *name) {
    return json_string_value(json_object_get(object, name));
}

static inline size_t list_size(const json_t *object, const char *name) {
    return json_array_size(json_object_get(object, name));
}

static inline tl_token list_token(const json_t *object, const char *name, size_t index) {
    assert_true(index < list_size(object, name));
    return (tl_token)json_integer_value(json_array_get(json_object_get(object, name), index));
}

#endif
