// tokenloom train lora: fits a LoRA adapter to examples.
#include "console.h"
#include "train.h"

static tl_status train(const tl_model *model, const char *data, const char *out,
                       const tl_train_options *options, void *tuning, tl_error *error) {
    return tl_train_model(model, data, out, tuning, options, error);
}

static int run(const arguments *given) {
    tl_tuning_options tuning = {
        .size = sizeof tuning,
        .target_modules = flag_text(given, "target-modules"),
        .use_rslora = flag_text(given, "use-rslora") != NULL,
        .base_name = given->operands[0],
    };
    if (flag_integer(given, "rank", 1, 1024, &tuning.rank) ||
        flag_number(given, "lora-alpha", 0.001, 1e6, &tuning.lora_alpha) ||
        flag_number(given, "neftune-alpha", 0, 1000, &tuning.neftune_alpha)) {
        return EXIT_USAGE;
    }
    return train_command(given, (tl_train_options)TL_TRAIN_DEFAULTS, train, &tuning);
}

static const flag FLAGS[] = {
    TRAIN_FLAGS("3", "0.0005"),
    {"target-modules", "NAMES",
     "The linear layers to adapt, such as q_proj,v_proj or c_attn, or all-linear. Default: those "
     "of attention."},
    {"rank", "N", "The adapter's rank. Default: 16."},
    {"lora-alpha", "X", "The adapter is scaled by this over the rank. Default: twice the rank."},
    {"use-rslora", NULL, "Divide by the root of the rank instead."},
    {"neftune-alpha", "X", "Add NEFTune's noise to the embeddings; 5 is usual. Default: 0."},
    {0},
};

const command TRAIN_LORA_COMMAND = {
    .name = "train lora",
    .operands = "MODEL DATA.jsonl -o DIR",
    .most_operands = 2,
    .summary = "Fit a LoRA adapter to examples",
    .description =
        "Trains an adapter, and writes it to DIR in PEFT's format, for --lora. Each line of "
        "DATA.jsonl has \"messages\", \"prompt\" and \"completion\", or \"text\". Only the "
        "assistant's messages, the completion or the text are learnt.",
    .example = "tokenloom train lora HuggingFaceTB/SmolLM2-135M-Instruct orders.jsonl -o orders",
    .flags = FLAGS,
    .scopes = TL_SCOPE_HUB | TL_SCOPE_MODEL,
    .run = run,
};
