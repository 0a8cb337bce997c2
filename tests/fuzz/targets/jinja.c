// Chat templates. The input is a template, then perhaps a conversation; without one, the template
// gets the variables of the fixtures.
#include <stdlib.h>

#include "fuzz/target.h"

static const char CONVERSATION[] =
    "{\"messages\":[{\"role\":\"system\",\"content\":\"Be brief.\"},{\"role\":\"user\",\"content\":"
    "[{\"type\":\"text\",\"text\":\"Hé <|endoftext|>\"}]},{\"role\":\"assistant\",\"tool_calls\":"
    "[{\"id\":\"1\",\"type\":\"function\",\"function\":{\"name\":\"f\",\"arguments\":\"{}\"}}]},"
    "{\"role\":\"tool\",\"tool_call_id\":\"1\",\"content\":\"2\"}],\"add_generation_prompt\":true,"
    "\"tools\":[{\"type\":\"function\",\"function\":{\"name\":\"f\",\"parameters\":{}}}]}";

static const json_t *fixture(void) {
    static json_t *loaded;
    if (!loaded) {
        loaded = json_load_file(FIXTURES "/templates.json", JSON_ALLOW_NUL, NULL);
        REQUIRE(loaded);
    }
    return loaded;
}

static bytes fixture_variables(void) {
    static char *text;
    if (!text) {
        text = json_dumps(json_object_get(fixture(), "variables"), 0);
        REQUIRE(text);
    }
    return text_bytes(text);
}

static void render(const tl_chat_template *chat, bytes variables, bool verbatim) {
    const struct tm now = {.tm_year = 125, .tm_mday = 1};
    const tl_chat_options options = {.size = sizeof options, .now = &now, .verbatim = verbatim};
    tl_error error;
    char *text = NULL;
    size_t size = 0;
    if (!SUCCEEDS(tl_chat_template_render(&text, &size, chat, variables.data, variables.size,
                                          &options, &error))) {
        return;
    }
    REQUIRE(text[size] == '\0' && is_utf8((bytes){text, size}));
    tl_free(text);
    tl_token *tokens = NULL;
    if (!verbatim && size < 4096 &&
        SUCCEEDS(tl_chat_template_encode(&tokens, &size, chat, guide_tokenizer(), variables.data,
                                         variables.size, &options, &error))) {
        tl_free(tokens);
    }
}

static bool run(bytes input) {
    const bytes first = next_part(&input);
    char *source = exact_copy(first);
    tl_error error;
    tl_chat_template *chat = NULL;
    const bool accepted =
        SUCCEEDS(tl_chat_template_from_text(&chat, source, first.size, "input", NULL, &error));
    free(source);
    if (accepted) {
        render(chat, input.size > 0 ? input : fixture_variables(), input.size == 0);
    }
    tl_chat_template_free(chat);
    return accepted;
}

static void emit_template(const char *path, seed_sink *sink) {
    buffer seed = {0};
    append_file(&seed, "%s", path);
    REQUIRE(buffer_append_text(&seed, PART) && buffer_append_text(&seed, CONVERSATION));
    emit(sink, &seed);
}

static void seeds(seed_sink *sink) {
    const json_t *cases = json_object_get(fixture(), "cases");
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *source = json_array_get(json_array_get(cases, i), 0);
        sink((bytes){json_string_value(source), json_string_length(source)});
    }
    each_path(FIXTURES "/chat/*.jinja", emit_template, sink);
}

const fuzz_target JINJA_TARGET = {"jinja", run, seeds};
