// Converts a model: checks the output's name, plans the model as for loading, and writes it.
#include <stdlib.h>

#include "base/pool.h"
#include "base/sizes.h"
#include "base/system.h"
#include "model/convert/conversion.h"
#include "model/storage.h"
#include "model/text.h"

void conversion_note(const conversion *self, const char *line) {
    if (self->options.note) {
        self->options.note(self->options.user, line);
    }
}

static bool has_tokenizer_files(const model_source *source) {
    static const char *const names[] = {"tokenizer.json", "tokenizer.model", "vocab.json",
                                        "vocab.txt"};
    if (source->format == SOURCE_GGUF) {
        return gguf_find(&source->gguf, "tokenizer.ggml.tokens") != NULL;
    }
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char *path = path_join(source->path, names[i]);
        found |= !path || path_kind_of(path) != PATH_MISSING;
        free(path);
    }
    return found;
}

tl_status conversion_read_text(conversion *self) {
    tl_model *model = self->plan.model;
    TRY(model_read_text(model, &self->plan.source, self->error));
    for (chat_variant_name which = 0; which < VARIANT_COUNT; which++) {
        const chat_variant *variant = &model->chat.variants[which];
        if (variant->failure.status != TL_OK && !variant->source) {
            return FAIL(self->error, variant->failure.status, "%s", variant->failure.message);
        }
    }
    if (!model->tokenizer) {
        if (has_tokenizer_files(&self->plan.source)) {
            return FAIL(self->error, model->tokenizer_error.status, "%s",
                        model->tokenizer_error.message);
        }
        conversion_note(self, "the model has no tokenizer, so the output has none");
    }
    for (size_t i = 0; i < model->note_count; i++) {
        if (!self->merged || !strstr(model->notes[i], ADAPTER_CONFIG) ||
            !disk_is_same(self->options.lora, self->plan.source.path)) {
            conversion_note(self, model->notes[i]);
        }
    }
    return TL_OK;
}

static tl_status check_output(const conversion *self) {
    const char *path = self->path;
    const path_kind kind = path_kind_of(path);
    if (self->format == SOURCE_GGUF) {
        return kind == PATH_MISSING || disk_has_file(path, disk_file_size(path))
                   ? TL_OK
                   : FAIL(self->error, TL_ERR_IO, "%s: it exists, and is not a plain file", path);
    }
    if (!*path || path_has_extension(path, ".safetensors")) {
        return FAIL(self->error, TL_ERR_ARGUMENT,
                    "\"%s\": name a folder, which gets model.safetensors and the files that go "
                    "with it, or a .gguf file",
                    path);
    }
    if (self->settings.rule != WEIGHTS_STORED && BLOCK_TRAITS[self->settings.weights].values > 1) {
        return FAIL(
            self->error, TL_ERR_ARGUMENT,
            "%s: safetensors cannot hold %s; end the name in .gguf, or use f32, f16 or bf16", path,
            storage_name(&self->settings));
    }
    return kind == PATH_MISSING || disk_is_empty_folder(path)
               ? TL_OK
               : FAIL(self->error, TL_ERR_IO, "%s: it exists; name a new or empty folder", path);
}

static tl_status start(conversion *self, const char *out, const tl_convert_options *options,
                       tl_error *error) {
    *self = (conversion){.path = out, .error = error};
    if (options) {
        TRY(CHECK_SIZE(options, tl_convert_options, error));
        self->options = *options;
    }
    const int threads = self->options.threads;
    if (threads < 0 || threads > POOL_MAX_THREADS) {
        return FAIL(error, TL_ERR_ARGUMENT, "threads: expected 0 to %d; got %d", POOL_MAX_THREADS,
                    threads);
    }
    self->settings.threads = threads > 0 ? threads : system_default_threads();
    self->format = path_has_extension(out, ".gguf") ? SOURCE_GGUF : SOURCE_FOLDER;
    TRY(storage_parse(&self->settings, self->options.type, error));
    return check_output(self);
}

tl_status tl_convert_check(const char *out, const tl_convert_options *options, tl_error *error) {
    conversion self;
    return start(&self, out, options, error);
}

static tl_status check_not_input(const conversion *self) {
    const tensor_list *tensors = self->plan.source.tensors;
    bool same = disk_is_same(self->plan.source.path, self->path);
    for (size_t i = 0; i < tensors->count && !same; i++) {
        same = disk_is_same(tensors->items[i].path, self->path);
    }
    return same ? FAIL(self->error, TL_ERR_ARGUMENT,
                       "%s: the output would replace the input; give it another name", self->path)
                : TL_OK;
}

static tl_status convert(conversion *self, const char *path) {
    model_plan *plan = &self->plan;
    TRY(plan_open(plan, path, self->error));
    TRY(check_not_input(self));
    if (self->options.lora) {
        TRY(conversion_read_adapter(self));
    } else if (plan->source.has_adapter) {
        return FAIL_CANNOT_HOLD(self, "%s would be lost; give its folder as lora to merge it",
                                "the adapter (adapter_config.json)");
    }
    TRY(storage_apply(plan, &self->settings, self->error));
    if (plan->config.wrapper) {
        conversion_note(self, "only the language model is converted");
    }
    TRY(conversion_list_tensors(self));
    TRY(conversion_check_merge(self));
    return self->format == SOURCE_GGUF ? conversion_write_gguf(self)
                                       : conversion_write_folder(self);
}

tl_status tl_model_convert(const char *path, const char *out, const tl_convert_options *options,
                           tl_error *error) {
    conversion *self = malloc(sizeof *self);
    if (!self) {
        return FAIL_MEMORY(error);
    }
    tl_status status = start(self, out, options, error);
    if (status == TL_OK) {
        status = convert(self, path);
    }
    adapter_free(self->merged);
    plan_close(&self->plan);
    tensor_list_free(&self->tensors);
    buffer_free(&self->header);
    free(self);
    return status;
}
