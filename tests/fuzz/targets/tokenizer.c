// Tokenizer files. The input is a text to encode, a pattern, and then a part for each of FILES. A
// tokenizer.json may hold a rank file, since they are told apart by content.
#include <stdlib.h>
#include <string.h>

#include "fuzz/target.h"

static const char *const FILES[] = {
    "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "vocab.json",
    "merges.txt",     "added_tokens.json",
};

static void use_elsewhere(const tl_tokenizer *tokenizer, uint64_t seed) {
    tl_error error;
    if (seed >> 8 & 1) {
        const char *path = put_file(seed >> 9 & 1 ? "out.json" : "out.tiktoken", text_bytes(""), 0);
        char *rest = NULL;
        SUCCEEDS(tl_tokenizer_export(&rest, tokenizer, path, &error));
        tl_free(rest);
    } else {
        tl_guide *guide = NULL;
        SUCCEEDS(tl_guide_from_regex(&guide, tokenizer, "a+", 2, NULL, &error));
        tl_guide_free(guide);
    }
}

static bool run(bytes input) {
    const uint64_t seed = seed_of(input);
    const bytes text = next_part(&input);
    const bytes given = next_part(&input);
    char *pattern = strndup(given.data, given.size);
    const tl_tokenizer_options options = {.size = sizeof options,
                                          .pattern = given.size > 0 ? pattern : NULL};
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        put_file(FILES[i], next_part(&input), 0);
    }
    tl_error error;
    tl_tokenizer *tokenizer = NULL;
    const bool accepted =
        SUCCEEDS(tl_tokenizer_load(&tokenizer, scratch_folder(), &options, &error));
    free(pattern);
    if (accepted) {
        use_tokenizer(tokenizer, text);
        use_elsewhere(tokenizer, seed);
    }
    tl_tokenizer_free(tokenizer);
    tl_chat_template *chat = NULL;
    SUCCEEDS(tl_chat_template_load(&chat, scratch_folder(), &error));
    tl_chat_template_free(chat);
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        put_file(FILES[i], text_bytes(""), 0);
    }
    return accepted;
}

static void emit_json(const char *path, seed_sink *sink) {
    buffer seed = {0};
    REQUIRE(buffer_append_text(&seed, "The loom's 12 threads" PART PART));
    append_file(&seed, "%s", path);
    emit(sink, &seed);
}

static void emit_folder(const char *folder, seed_sink *sink) {
    buffer seed = {0};
    REQUIRE(buffer_append_text(&seed, "a" PART PART));
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        append_file_part(&seed, folder, FILES[i]);
    }
    emit(sink, &seed);
}

static void emit_ranks(seed_sink *sink) {
    tl_error error;
    tl_tokenizer *tokenizer = NULL;
    MUST(tl_tokenizer_load(&tokenizer, FIXTURES "/tokenizers/gpt2.json", NULL, &error));
    const char *path = put_file("out.tiktoken", text_bytes(""), 0);
    MUST(tl_tokenizer_export(NULL, tokenizer, path, &error));
    tl_tokenizer_free(tokenizer);
    static const char *const PATTERNS[] = {"cl100k", "o200k", "\\p{L}++|\\s+(?!\\S)|[^a]{1,3}$"};
    for (size_t i = 0; i < COUNT_OF(PATTERNS); i++) {
        buffer seed = {0};
        REQUIRE(buffer_printf(&seed, "I'll weave%s%s%s", PART, PATTERNS[i], PART));
        append_file(&seed, "%s", path);
        emit(sink, &seed);
    }
}

static void seeds(seed_sink *sink) {
    each_path(FIXTURES "/tokenizers/*.json", emit_json, sink);
    emit_folder(FIXTURES "/chat/vocabulary", sink);
    emit_ranks(sink);
    emit_lines("tokenizer.txt", sink);
}

const fuzz_target TOKENIZER_TARGET = {"tokenizer", run, seeds};
