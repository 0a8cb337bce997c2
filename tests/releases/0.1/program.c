// A program written against release 0.1, which must build and run unchanged on every later one.
// `program MODEL` prints the greedy tokens after those of its other arguments, three ways, and then
// a document under a schema.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tokenloom/tokenloom.h>

enum { NEW_TOKENS = 8, MOST_TOKENS = 512 };

static const char SCHEMA[] =
    "{\"properties\": {\"n\": {\"enum\": [7]}}, \"required\": [\"n\"], \"type\": \"object\", "
    "\"additionalProperties\": false}";

static tl_error error;

static void must(tl_status status) {
    if (status != TL_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

static void print_tokens(const tl_token *tokens, size_t count) {
    for (size_t i = 0; i < count; i++) {
        printf("%d%c", tokens[i], i + 1 < count ? ' ' : '\n');
    }
}

static void by_request(tl_engine *engine, const char *json, const tl_token *prompt, size_t count) {
    tl_options *options = NULL;
    tl_request *request = NULL;
    must(tl_options_new(&options, &error));
    must(tl_options_set_json(options, json, strlen(json), &error));
    must(tl_options_set_integer(options, "max_tokens", NEW_TOKENS, &error));
    must(tl_options_set_boolean(options, "ignore_eos", true, &error));
    must(tl_request_from_tokens(&request, engine, prompt, count, options, &error));
    while (tl_request_finish_reason(request) == TL_FINISH_NONE) {
        tl_engine_step(engine);
    }
    must(tl_request_status(request, &error));
    const tl_token *tokens = tl_request_tokens(request, &count);
    print_tokens(tokens, count);
    tl_request_free(request);
    tl_options_free(options);
}

static void by_hand(tl_engine *engine, size_t width, const tl_token *prompt, size_t count) {
    float logits[MOST_TOKENS];
    tl_token chosen[NEW_TOKENS];
    tl_sequence *sequence = NULL;
    tl_sampler *sampler = NULL;
    tl_random random = tl_random_start(1);
    const tl_sampling best = {.size = sizeof best, .temperature = 1, .top_k = 1};
    must(tl_sampler_new(&sampler, width, &error));
    must(tl_sequence_new(&sequence, engine, NULL, &error));
    must(tl_sequence_append(sequence, prompt, count, logits, 1, &error));
    for (int i = 0; i < NEW_TOKENS; i++) {
        must(tl_sample(&chosen[i], sampler, logits, &best, NULL, tl_random_next(&random), &error));
        must(tl_sequence_append(sequence, &chosen[i], 1, logits, 1, &error));
    }
    print_tokens(chosen, NEW_TOKENS);
    tl_sequence_free(sequence);
    tl_sampler_free(sampler);
}

static void by_guide(const tl_tokenizer *tokenizer) {
    static const float EVEN[MOST_TOKENS];
    const tl_guide_options options = {.size = sizeof options, .whitespace = TL_WHITESPACE_COMPACT};
    tl_guide *guide = NULL;
    tl_guide_state *state = NULL;
    must(tl_guide_from_schema(&guide, tokenizer, SCHEMA, strlen(SCHEMA), &options, &error));
    must(tl_guide_start(&state, guide, TL_NO_BUDGET, &error));
    while (!tl_guide_accepting(state)) {
        tl_token token = 0;
        size_t size = 0;
        must(tl_guide_greedy(&token, state, EVEN, MOST_TOKENS, TL_GUIDE_FINISH, &error));
        must(tl_guide_advance(state, token, &error));
        const char *bytes = tl_tokenizer_token_bytes(tokenizer, token, &size);
        fwrite(bytes, 1, size, stdout);
    }
    putchar('\n');
    tl_guide_state_free(state);
    tl_guide_free(guide);
}

int main(int count, char **words) {
    tl_token prompt[MOST_TOKENS];
    size_t length = 0;
    for (int i = 2; i < count && length < MOST_TOKENS; i++) {
        prompt[length++] = (tl_token)strtol(words[i], NULL, 10);
    }
    tl_options *options = NULL;
    tl_model *model = NULL;
    tl_engine *engine = NULL;
    const tl_tokenizer *tokenizer = NULL;
    must(tl_options_new(&options, &error));
    must(tl_options_set(options, "kv_type", "f32", &error));
    must(tl_model_load(&model, words[1], options, &error));
    must(tl_engine_new(&engine, model, options, &error));
    must(tl_model_tokenizer(&tokenizer, model, &error));
    by_request(engine, "{\"temperature\": 0}", prompt, length);
    by_request(engine, "{\"temperature\": 0, \"draft\": \"jacobi\"}", prompt, length);
    by_hand(engine, tl_model_vocabulary_size(model), prompt, length);
    by_guide(tokenizer);
    tl_engine_free(engine);
    tl_model_free(model);
    tl_options_free(options);
    return 0;
}
