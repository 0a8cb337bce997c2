// Guides without a model: guide VOCAB prints a valid document of at most 32 tokens, though its
// scores are random. Another engine would put its own logits in their place.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tokenloom/tokenloom.h>

static const char SCHEMA[] =
    "{\"type\": \"object\", \"required\": [\"age\", \"name\"], \"additionalProperties\": false,"
    " \"properties\": {\"age\": {\"type\": \"integer\", \"minimum\": 0, \"maximum\": 120},"
    "                  \"name\": {\"type\": \"string\", \"pattern\": \"^[A-Z][a-z]+$\"}}}";

static tl_status write_document(const tl_tokenizer *tokenizer, tl_guide_state *state,
                                tl_error *error) {
    const size_t count = tl_tokenizer_size(tokenizer);
    float *logits = malloc(count * sizeof *logits);
    if (!logits) {
        *error = (tl_error){TL_ERR_MEMORY, "out of memory"};
        return error->status;
    }
    tl_random random = tl_random_start(7);
    tl_status status = TL_OK;
    while (status == TL_OK && !tl_guide_accepting(state)) {
        for (size_t i = 0; i < count; i++) {
            logits[i] = (float)tl_random_next(&random);
        }
        tl_token token = 0;
        status = tl_guide_greedy(&token, state, logits, count, 0, error);
        status = status ? status : tl_guide_advance(state, token, error);
        if (status == TL_OK) {
            size_t size = 0;
            const char *bytes = tl_tokenizer_token_bytes(tokenizer, token, &size);
            fwrite(bytes, 1, size, stdout);
        }
    }
    free(logits);
    return status;
}

int main(int argc, char **argv) {
    tl_error error = {TL_ERR_ARGUMENT, "usage: guide VOCAB"};
    const tl_hub_options hub = {.size = sizeof hub, .skip_weights = true};
    char *path = NULL;
    tl_tokenizer *tokenizer = NULL;
    tl_guide *guide = NULL;
    tl_guide_state *state = NULL;
    // TL_OK is 0, so the first failure skips the rest.
    const bool failed =
        argc != 2 || tl_hub_resolve(&path, argv[1], &hub, &error) ||
        tl_tokenizer_load(&tokenizer, path, NULL, &error) ||
        tl_guide_from_schema(&guide, tokenizer, SCHEMA, strlen(SCHEMA), NULL, &error) ||
        tl_guide_start(&state, guide, 32, &error) || write_document(tokenizer, state, &error);
    fprintf(failed ? stderr : stdout, "%s\n", failed ? error.message : "");
    tl_guide_state_free(state);
    tl_guide_free(guide);
    tl_tokenizer_free(tokenizer);
    tl_free(path);
    return failed;
}
