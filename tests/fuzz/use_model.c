// Puts a tokenizer or a model that was accepted to work, since that is where bad numbers bite.
#include <stdlib.h>

#include "fuzz/target.h"

static const char TEXT[] =
    "  Héllo, wörld's 1234 ẞ\t\r\n\n<|endoftext|> <s>[CLS] e\xCC\x81\xCC\x96 ﬁ中文😀 aaaaaaa ";

static void decode(const tl_tokenizer *tokenizer, const tl_token *tokens, size_t count,
                   unsigned flags) {
    tl_error error;
    char *text = NULL;
    size_t size = 0;
    if (SUCCEEDS(tl_tokenizer_decode(&text, &size, tokenizer, tokens, count, flags, &error))) {
        REQUIRE(is_utf8((bytes){text, size}));
        tl_free(text);
    }
}

static void encode(const tl_tokenizer *tokenizer, bytes text, unsigned flags) {
    tl_error error;
    tl_token *tokens = NULL;
    tl_span *offsets = NULL;
    size_t count = 0;
    if (!SUCCEEDS(tl_tokenizer_encode_offsets(&tokens, &offsets, &count, tokenizer, text.data,
                                              text.size, flags, &error))) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        REQUIRE(tokens[i] >= 0 && (size_t)tokens[i] < tl_tokenizer_size(tokenizer));
        REQUIRE(offsets[i].start <= offsets[i].end && offsets[i].end <= text.size);
    }
    decode(tokenizer, tokens, count, flags);
    tl_free(tokens);
    tl_free(offsets);
    if (SUCCEEDS(
            tl_tokenizer_encode(&tokens, &count, tokenizer, text.data, text.size, flags, &error))) {
        tl_free(tokens);
    }
}

void use_tokenizer(const tl_tokenizer *tokenizer, bytes text) {
    encode(tokenizer, text_bytes(TEXT), TL_ENCODE_ADD_SPECIAL | TL_ENCODE_PARSE_SPECIAL);
    encode(tokenizer, text, 0);
    tl_token first[64];
    const size_t count = MIN(COUNT_OF(first), tl_tokenizer_size(tokenizer));
    for (size_t i = 0; i < count; i++) {
        first[i] = (tl_token)(i * tl_tokenizer_size(tokenizer) / count);
    }
    decode(tokenizer, first, count, 0);
}

tl_options *options_of(const char *json) {
    tl_error error;
    tl_options *options = NULL;
    MUST(tl_options_new(&options, &error));
    MUST(tl_options_set(options, "threads", "1", &error));
    MUST(tl_options_set(options, "isa", "scalar", &error));
    MUST(tl_options_set_json(options, json, text_bytes(json).size, &error));
    return options;
}

bool use_engine(const tl_model *model, const tl_options *options, const tl_token *prompt,
                size_t count) {
    tl_error error;
    tl_engine *engine = NULL;
    if (!SUCCEEDS(tl_engine_new(&engine, model, options, &error))) {
        return false;
    }
    tl_request *request = NULL;
    if (SUCCEEDS(tl_request_from_tokens(&request, engine, prompt, count, options, &error))) {
        while (tl_engine_step(engine) > 0) {
        }
        SUCCEEDS(tl_request_status(request, &error));
        char *json = NULL;
        MUST(tl_request_result(&json, request, &error));
        tl_free(json);
    }
    tl_request_free(request);
    tl_engine_free(engine);
    return true;
}

bool use_model(const char *path, const char *adapter) {
    static const tl_token PROMPT[] = {0, 5, 1};
    tl_error error;
    char *json = NULL;
    if (SUCCEEDS(tl_model_describe(&json, path, NULL, &error))) {
        tl_free(json);
    }
    SUCCEEDS(tl_model_read_vocabulary_size(&(size_t){0}, path, &error));
    tl_options *options = options_of("{\"batch_size\": 4, \"max_tokens\": 2}");
    if (adapter) {
        MUST(tl_options_set(options, "lora", adapter, &error));
    }
    tl_model *model = NULL;
    const bool accepted = SUCCEEDS(tl_model_load(&model, path, options, &error)) &&
                          use_engine(model, options, PROMPT, COUNT_OF(PROMPT));
    tl_model_free(model);
    tl_options_free(options);
    return accepted;
}
