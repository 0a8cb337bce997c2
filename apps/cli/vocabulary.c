// Finds and loads a tokenizer without its model.
#include "vocabulary.h"

#include "console.h"
#include "loading.h"

int load_vocabulary(tl_tokenizer **out, const arguments *given) {
    *out = NULL;
    char *path = NULL;
    if (resolve_vocabulary(&path, given) != EXIT_DONE) {
        return EXIT_FAILED;
    }
    const tl_tokenizer_options options = {.size = sizeof options,
                                          .pattern = flag_text(given, "pattern")};
    tl_error error;
    const tl_status status = tl_tokenizer_load(out, path, &options, &error);
    tl_free(path);
    for (size_t i = 0; status == TL_OK && tl_tokenizer_note(*out, i); i++) {
        note("%s", tl_tokenizer_note(*out, i));
    }
    return status == TL_OK ? EXIT_DONE : FAILURE("%s", error.message);
}
