// Regular expressions and GBNF grammars. The input is the source.
#include <stdlib.h>

#include "fuzz/target.h"

typedef tl_status compiler(tl_guide **out, const tl_tokenizer *tokenizer, const char *source,
                           size_t size, const tl_guide_options *options, tl_error *error);

static bool run_with(compiler *compile, bytes input) {
    tl_error error;
    tl_guide *guide = NULL;
    if (!SUCCEEDS(compile(&guide, guide_tokenizer(), input.data, input.size, NULL, &error))) {
        return false;
    }
    buffer text = {0};
    walk_guide(&text, guide, seed_of(input));
    buffer_free(&text);
    tl_guide_free(guide);
    return true;
}

static bool run_regex(bytes input) {
    return run_with(tl_guide_from_regex, input);
}

static bool run_grammar(bytes input) {
    return run_with(tl_guide_from_grammar, input);
}

static void regex_seeds(seed_sink *sink) {
    emit_lines("regex.txt", sink);
}

static void grammar_seeds(seed_sink *sink) {
    emit_lines("grammar.txt", sink);
}

const fuzz_target REGEX_TARGET = {"regex", run_regex, regex_seeds};
const fuzz_target GRAMMAR_TARGET = {"grammar", run_grammar, grammar_seeds};
