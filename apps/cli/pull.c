// tokenloom pull: downloads a model and prints where it is.
#include <stdio.h>

#include "loading.h"

static int run(const arguments *given) {
    char *path = NULL;
    const int status = resolve_model(&path, given, true);
    if (status == EXIT_DONE) {
        puts(path);
    }
    tl_free(path);
    return status;
}

const command PULL_COMMAND = {
    .name = "pull",
    .operands = "NAME",
    .most_operands = 1,
    .summary = "Download a model",
    .description =
        "Downloads a model into the Hugging Face cache, or brings the cached copy up to date, and "
        "prints its path. NAME is owner/name, or owner/name:Q4_0 for a GGUF repository.",
    .example = "tokenloom pull HuggingFaceTB/SmolLM2-135M-Instruct",
    .scopes = TL_SCOPE_HUB,
    .run = run,
};
