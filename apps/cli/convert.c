// tokenloom convert: writes a model as a GGUF file or a Hugging Face folder.
#include <jansson.h>
#include <limits.h>

#include "console.h"
#include "loading.h"

static void show_note(void *user, const char *line) {
    (void)user;
    note("%s", line);
}

static size_t count_adapters(const arguments *given) {
    char *text = NULL;
    json_t *all =
        tl_options_get_json(&text, given->options, NULL) ? NULL : json_loads(text, 0, NULL);
    const size_t count = json_array_size(json_object_get(all, "lora"));
    json_decref(all);
    tl_free(text);
    return count;
}

static int run(const arguments *given) {
    const char *out = given->operands[1];
    const char *type = flag_text(given, "type");
    const char *weights = flag_text(given, "weights");
    if (type && weights) {
        return USAGE_ERROR("--type and --weights mean the same here; give one of them");
    }
    if (count_adapters(given) > 1) {
        return USAGE_ERROR("--lora: one adapter can be merged at a time");
    }
    progress_bar bar = {0};
    tl_convert_options options = {.size = sizeof options,
                                  .type = type ? type : weights,
                                  .progress = progress_bar_show,
                                  .note = show_note,
                                  .user = &bar};
    if (flag_integer(given, "threads", 1, INT_MAX, &options.threads)) {
        return EXIT_USAGE;
    }
    tl_error error;
    if (tl_convert_check(out, &options, &error) != TL_OK) {
        note("%s", error.message);
        return error.status == TL_ERR_ARGUMENT ? EXIT_USAGE : EXIT_FAILED;
    }
    char *path = NULL;
    char *adapter = NULL;
    const char *lora = flag_text(given, "lora");
    if ((lora && resolve_adapter(&adapter, lora) != EXIT_DONE) ||
        resolve_model(&path, given, false) != EXIT_DONE) {
        tl_free(adapter);
        return EXIT_FAILED;
    }
    options.lora = adapter;
    interrupt_catch();
    const tl_status status = tl_model_convert(path, out, &options, &error);
    progress_bar_erase(&bar);
    tl_free(path);
    tl_free(adapter);
    return status == TL_OK ? EXIT_DONE : FAILURE("%s", error.message);
}

static const flag FLAGS[] = {
    {"type", "TYPE",
     "f32, f16 or bf16; for GGUF also q8_0, q5_1, q5_0, q4_1, q4_0, q6_k, q4_k or q4_k_m. "
     "Default: as stored."},
    {0},
};

const command CONVERT_COMMAND = {
    .name = "convert",
    .operands = "MODEL OUT",
    .most_operands = 2,
    .summary = "Write a model as GGUF or safetensors, or quantise it",
    .description =
        "Writes a model with its tokenizer, chat template and generation settings. OUT is a GGUF "
        "file if it ends in .gguf, and otherwise a new or empty folder, for safetensors. "
        "--lora merges an adapter into the weights.",
    .example = "tokenloom convert HuggingFaceTB/SmolLM2-135M-Instruct smollm2.gguf --type q8_0",
    .flags = FLAGS,
    .scopes = TL_SCOPE_HUB | TL_SCOPE_MODEL,
    .group = "Adapters",
    .run = run,
};
