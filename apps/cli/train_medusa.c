// tokenloom train medusa: heads that guess the tokens after the next, on a frozen model.
#include <limits.h>

#include "train.h"

enum { MOST_HEADS = 8 };

static tl_status train(const tl_model *model, const char *data, const char *out,
                       const tl_train_options *options, void *own, tl_error *error) {
    return tl_train_medusa(model, data, out, own, options, error);
}

static int run(const arguments *given) {
    tl_medusa_options own = TL_MEDUSA_DEFAULTS;
    if (flag_integer(given, "heads", 1, MOST_HEADS, &own.heads) != EXIT_DONE ||
        flag_integer(given, "shortlist", 1, INT_MAX, &own.shortlist) != EXIT_DONE) {
        return EXIT_USAGE;
    }
    tl_train_options options = TL_TRAIN_DEFAULTS;
    options.learning_rate = TL_MEDUSA_LEARNING_RATE;
    options.epochs = TL_MEDUSA_EPOCHS;
    return train_command(given, options, train, &own);
}

static const flag FLAGS[] = {
    {"heads", "N", "How many tokens to guess after the next, from 1 to 8. Default: 4."},
    {"shortlist", "N", "Guess only among the answers' commonest N tokens. Default: 4096."},
    TRAIN_FLAGS("6", "0.06"),
    {0},
};

const command TRAIN_MEDUSA_COMMAND = {
    .name = "train medusa",
    .operands = "MODEL DATA.jsonl -o DIR",
    .most_operands = 2,
    .summary = "Train heads that draft the model's next tokens",
    .description =
        "Trains Medusa heads on the answers in DATA.jsonl, best the model's own, and writes "
        "them to DIR for --medusa-heads. The model does not change, and may be quantised.",
    .example = "tokenloom train medusa HuggingFaceTB/SmolLM2-135M-Instruct answers.jsonl -o heads",
    .flags = FLAGS,
    .scopes = TL_SCOPE_HUB | TL_SCOPE_MODEL,
    .run = run,
};
