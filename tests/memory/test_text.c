// Out of memory in the parts that need no model: tokenizers, templates, guides and the validator.
#include <stdio.h>
#include <string.h>

#include "base/sizes.h"
#include "memory/sweep.h"
#include "tokenloom/tokenloom.h"

static const char TEXT[] = "The ﬁrst  loom's 1234 thréads<|endoftext|> 中文😀\n";

static tl_tokenizer *vocabulary;

static int load_vocabulary(void **state) {
    (void)state;
    ASSERT_OK(tl_tokenizer_load(&vocabulary, FIXTURES "/models/mistral", NULL, &error));
    return 0;
}

static int free_vocabulary(void **state) {
    (void)state;
    tl_tokenizer_free(vocabulary);
    return 0;
}

static tl_status round_trip(answer *out, const void *given, tl_error *error) {
    tl_token *tokens = NULL;
    tl_span *offsets = NULL;
    size_t count = 0;
    TRY(tl_tokenizer_encode_offsets(&tokens, &offsets, &count, given, TEXT, strlen(TEXT),
                                    TL_ENCODE_ADD_SPECIAL | TL_ENCODE_PARSE_SPECIAL, error));
    answer_add(out, tokens, count * sizeof *tokens);
    answer_add(out, offsets, count * sizeof *offsets);
    char *text = NULL;
    const tl_status status =
        tl_tokenizer_decode(&text, &(size_t){0}, given, tokens, count, 0, error);
    answer_take(out, text);
    tl_free(tokens);
    tl_free(offsets);
    return status;
}

static tl_status load_and_tokenize(answer *out, const void *path, tl_error *error) {
    tl_tokenizer *tokenizer = NULL;
    TRY(tl_tokenizer_load(&tokenizer, path, NULL, error));
    const tl_status status = round_trip(out, tokenizer, error);
    tl_tokenizer_free(tokenizer);
    return status;
}

TEST(loading_a_tokenizer_of_each_kind) {
    sweep(load_and_tokenize, FIXTURES "/tokenizers/bert.json");
    sweep(load_and_tokenize, FIXTURES "/tokenizers/t5.json");
    sweep(load_and_tokenize, FIXTURES "/tokenizers/sentencepiece.gguf");
    sweep(load_and_tokenize, FIXTURES "/tokenizers/bloom.gguf");
}

TEST(encoding_and_decoding) {
    static const char *const PATHS[] = {
        FIXTURES "/tokenizers/splits.json", FIXTURES "/tokenizers/qwen2_nfc.json",
        FIXTURES "/tokenizers/llama2.json", FIXTURES "/tokenizers/unigram_bytes.json"};
    for (size_t i = 0; i < COUNT_OF(PATHS); i++) {
        tl_tokenizer *tokenizer = NULL;
        ASSERT_OK(tl_tokenizer_load(&tokenizer, PATHS[i], NULL, &error));
        sweep(round_trip, tokenizer);
        tl_tokenizer_free(tokenizer);
    }
}

typedef struct copy {
    tl_tokenizer *tokenizer;
    const char *path;
} copy;

static tl_status export_file(answer *out, const void *given, tl_error *error) {
    const copy *self = given;
    char *rest = NULL;
    TRY(tl_tokenizer_export(&rest, self->tokenizer, self->path, error));
    answer_take(out, rest);
    FILE *file = fopen(self->path, "rb");
    assert_non_null(file);
    out->size += fread(out->data + out->size, 1, sizeof out->data - out->size - 1, file);
    fclose(file);
    return TL_OK;
}

static tl_status load_ranks(answer *out, const void *path, tl_error *error) {
    const tl_tokenizer_options options = {.size = sizeof options, .pattern = "\\p{L}+|\\s|."};
    tl_tokenizer *tokenizer = NULL;
    TRY(tl_tokenizer_load(&tokenizer, path, &options, error));
    const tl_status status = round_trip(out, tokenizer, error);
    tl_tokenizer_free(tokenizer);
    return status;
}

TEST(exporting_and_rank_files) {
    const char *ranks = scratch_path("out.tiktoken");
    sweep(export_file, &(copy){vocabulary, ranks});
    ASSERT_OK(tl_tokenizer_export(NULL, vocabulary, ranks, &error));
    sweep(load_ranks, ranks);
    copy pieces = {.path = scratch_path("out.json")};
    ASSERT_OK(tl_tokenizer_load(&pieces.tokenizer, FIXTURES "/tokenizers/bert.gguf", NULL, &error));
    sweep(export_file, &pieces);
    tl_tokenizer_free(pieces.tokenizer);
}

static const char CONVERSATION[] =
    "{\"messages\":[{\"role\":\"system\",\"content\":\"Be brief.\"},{\"role\":\"user\",\"content\":"
    "[{\"type\":\"text\",\"text\":\"Hé <|endoftext|>\"}]},{\"role\":\"assistant\",\"tool_calls\":"
    "[{\"id\":\"1\",\"type\":\"function\",\"function\":{\"name\":\"f\",\"arguments\":\"{}\"}}]},"
    "{\"role\":\"tool\",\"tool_call_id\":\"1\",\"content\":\"2\"}],\"add_generation_prompt\":true,"
    "\"tools\":[{\"type\":\"function\",\"function\":{\"name\":\"f\",\"parameters\":{}}}]}";

static tl_status encode_conversation(answer *out, tl_chat_template *chat, tl_error *error) {
    tl_token *tokens = NULL;
    size_t count = 0;
    const tl_status status = tl_chat_template_encode(
        &tokens, &count, chat, vocabulary, CONVERSATION, strlen(CONVERSATION), NULL, error);
    if (status == TL_OK) {
        answer_add(out, tokens, count * sizeof *tokens);
        tl_free(tokens);
    }
    tl_chat_template_free(chat);
    return status;
}

static tl_status chat_from_path(answer *out, const void *path, tl_error *error) {
    tl_chat_template *chat = NULL;
    TRY(tl_chat_template_load(&chat, path, error));
    return encode_conversation(out, chat, error);
}

static tl_status chat_from_text(answer *out, const void *source, tl_error *error) {
    tl_chat_template *chat = NULL;
    TRY(tl_chat_template_from_text(&chat, source, strlen(source), "text", NULL, error));
    return encode_conversation(out, chat, error);
}

TEST(chat_templates) {
    sweep(chat_from_path, FIXTURES "/chat/vocabulary");
    sweep(chat_from_path, FIXTURES "/chat/vocabulary.gguf");
    sweep(chat_from_text,
          "{% macro f(a, b=[1.5, (2, 3)]) %}{{ a ~ b }}{% endmacro %}{% set n = namespace(k=0) %}"
          "{% for m in messages | selectattr('role', 'ne', 'x') if m.role %}{% set n.k = n.k + 1 %}"
          "{{ f(m.role.upper().split('S')[::-1]) | replace('E', 'é') | indent(2) }}{% endfor %}"
          "{{ messages | map(attribute='role') | unique | sort | join(', ') | title }}"
          "{% set t %}{{ {'a': tools, 'b': range(2) | list} | tojson(indent=1) }}{% endset %}"
          "{{ t.strip() * 2 }}{{ '%s %d' % ('a', 1) }}{{ {'b': 1, 'a': 2} | dictsort }}");
}

typedef struct source {
    tl_status (*compile)(tl_guide **out, const tl_tokenizer *tokenizer, const char *text,
                         size_t size, const tl_guide_options *options, tl_error *error);
    const char *text;
    size_t budget;
} source;

// Takes the highest token that is allowed at each step, and then the last one back on a clone.
static tl_status walk(answer *out, tl_guide_state *state, size_t budget, tl_error *error) {
    for (size_t i = 0; i < budget && !tl_guide_ended(state); i++) {
        uint32_t mask[16] = {0};
        TRY(tl_guide_mask(mask, state, 0, error));
        answer_add(out, mask, sizeof mask);
        const char *forced = NULL;
        size_t size = 0;
        TRY(tl_guide_forced_text(&forced, &size, state, error));
        answer_add(out, forced, size);
        tl_token token = (tl_token)tl_tokenizer_size(vocabulary) - 1;
        while (token > 0 && !(mask[token / 32] >> (token % 32) & 1)) {
            token--;
        }
        TRY(tl_guide_advance(state, token, error));
    }
    tl_guide_state *twin = NULL;
    TRY(tl_guide_fork(&twin, state, error));
    const tl_status status = tl_guide_roll_back(twin, 1, error);
    tl_guide_state_free(twin);
    return status;
}

static tl_status follow_guide(answer *out, const void *given, tl_error *error) {
    const source *from = given;
    tl_guide *guide = NULL;
    TRY(from->compile(&guide, vocabulary, from->text, strlen(from->text), NULL, error));
    tl_guide_state *state = NULL;
    tl_status status = tl_guide_start(&state, guide, from->budget, error);
    if (status == TL_OK) {
        status = walk(out, state, from->budget, error);
    }
    tl_guide_state_free(state);
    tl_guide_free(guide);
    return status;
}

static const char SCHEMA[] =
    "{\"$defs\":{\"n\":{\"$anchor\":\"n\",\"type\":\"integer\",\"minimum\":3,\"multipleOf\":2}},"
    "\"type\":\"object\",\"required\":[\"a\"],\"additionalProperties\":false,\"properties\":{"
    "\"a\":{\"oneOf\":[{\"$ref\":\"#n\"},{\"type\":\"string\",\"pattern\":\"^x+$\"}]},"
    "\"b\":{\"type\":\"array\",\"items\":{\"enum\":[1,2]},\"uniqueItems\":true}}}";

TEST(guides) {
    sweep(follow_guide, &(source){tl_guide_from_regex, "(?i)[a-cé]{2,4}(x|\\d+)", 4});
    sweep(follow_guide,
          &(source){tl_guide_from_grammar,
                    "root ::= root \"+\" item | item\nitem ::= [0-9]{1,2} | \"(\" root \")\"", 5});
    sweep(follow_guide, &(source){tl_guide_from_schema, SCHEMA, 18});
}

static tl_status validate(answer *out, const void *document, tl_error *error) {
    tl_validator *validator = NULL;
    TRY(tl_validator_new(&validator, SCHEMA, strlen(SCHEMA), NULL, error));
    const tl_status status = tl_validator_check(validator, document, strlen(document), NULL, error);
    tl_validator_free(validator);
    if (status != TL_OK && status != TL_ERR_INVALID) {
        return status;
    }
    answer_add(out, &status, sizeof status);
    *error = (tl_error){0};
    return TL_OK;
}

TEST(the_validator) {
    sweep(validate, "{\"a\":\"xx\",\"b\":[1,2.0]}");
    sweep(validate, "{\"a\":4,\"b\":[2,2]}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loading_a_tokenizer_of_each_kind),
        cmocka_unit_test(encoding_and_decoding),
        cmocka_unit_test(exporting_and_rank_files),
        cmocka_unit_test(chat_templates),
        cmocka_unit_test(guides),
        cmocka_unit_test(the_validator),
    };
    return cmocka_run_group_tests(tests, load_vocabulary, free_vocabulary);
}
