// Finds and loads a tokenizer without its model.
#include "vocabulary.h"

#include <limits.h>

#include "console.h"
#include "loading.h"

int load_vocabulary(tl_tokenizer **out, const arguments *given) {
    *out = NULL;
    int longest_word = 0;
    const int usage = flag_integer(given, "max-input-chars-per-word", 1, INT_MAX, &longest_word);
    if (usage != EXIT_DONE) {
        return usage;
    }
    char *path = NULL;
    if (resolve_vocabulary(&path, given) != EXIT_DONE) {
        return EXIT_FAILED;
    }
    const tl_tokenizer_options options = {
        .size = sizeof options,
        .pattern = flag_text(given, "pattern"),
        .unk_token = flag_text(given, "unk-token"),
        .continuing_subword_prefix = flag_text(given, "continuing-subword-prefix"),
        .max_input_chars_per_word = (size_t)longest_word,
    };
    tl_error error;
    const tl_status status = tl_tokenizer_load(out, path, &options, &error);
    tl_free(path);
    for (size_t i = 0; status == TL_OK && tl_tokenizer_note(*out, i); i++) {
        note("%s", tl_tokenizer_note(*out, i));
    }
    return status == TL_OK ? EXIT_DONE : FAILURE("%s", error.message);
}
