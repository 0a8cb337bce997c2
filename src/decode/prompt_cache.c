// Reads and writes a prompt cache: a header, tokens, pages and a checksum (see docs/engine.md).
#include "decode/prompt_cache.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/checksum.h"
#include "base/disk.h"
#include "base/file.h"
#include "base/sizes.h"
#include "base/tokens.h"
#include "decode/engine.h"
#include "model/identity.h"
#include "tokenloom/sequence.h"

enum { VERSION = 1, WORTH_WRITING = 64 };  // tokens that the file lacks

static const char MAGIC[8] = {'T', 'L', 'P', 'R', 'O', 'M', 'P', 'T'};

typedef struct header {
    char magic[8];
    uint32_t version;
    uint32_t count;
    char weights[8];
    char kv_type[8];
    uint64_t identity;
} header;

#define REFUSE(error, path, format, ...)                                                    \
    FAIL((error), TL_ERR_FORMAT, "%s: " format "; delete it, or name another file", (path), \
         __VA_ARGS__)

static header header_for(const tl_engine *engine, size_t count) {
    header made = {
        .version = VERSION, .count = (uint32_t)count, .identity = engine->saved.identity};
    memcpy(made.magic, MAGIC, sizeof MAGIC);
    snprintf(made.weights, sizeof made.weights, "%s", weights_of(engine->model));
    snprintf(made.kv_type, sizeof made.kv_type, "%s", option_text(engine->settings, "kv_type", ""));
    return made;
}

static uint64_t size_for(const kv_cache *cache, size_t count) {
    return sizeof(header) + (uint64_t)count * sizeof(tl_token) +
           (uint64_t)cache_page_count(cache, count) * cache_page_size(cache) + sizeof(uint64_t);
}

// The logits of two tokens stand for the arithmetic, which another version may have changed.
static tl_status find_identity(tl_engine *engine, tl_error *error) {
    const tl_token probe[] = {0, engine->model->shape.vocabulary_size / 2};
    const size_t width = engine->choosing.width;
    float *logits = calloc(width, sizeof *logits);
    tl_sequence *sequence = NULL;
    tl_status status =
        logits ? tl_sequence_new(&sequence, engine, NULL, error) : FAIL_MEMORY(error);
    if (status == TL_OK) {
        status = tl_sequence_append(sequence, probe, COUNT_OF(probe), logits, 1, error);
    }
    if (status == TL_OK) {
        const uint64_t sum =
            checksum_add(model_identity(engine->model), logits, width * sizeof *logits);
        engine->saved.identity = checksum_add(sum, &engine->self_extend, sizeof(extension));
    }
    const loaded_adapter *adapter = engine->adapters.fallback;
    engine->saved.identity ^= adapter ? adapter->packed.identity : 0;
    tl_sequence_free(sequence);
    free(logits);
    return status;
}

// An empty file, as mktemp makes, counts as none.
static tl_status open_ours(mapped_file *file, const char *path, tl_error *error) {
    *file = (mapped_file){0};
    if (path_kind_of(path) == PATH_MISSING) {
        return TL_OK;
    }
    TRY(file_map(file, path, error));
    if (memcmp(file->data, MAGIC, MIN(file->size, sizeof MAGIC)) != 0) {
        file_unmap(file);
        return FAIL(error, TL_ERR_FORMAT,
                    "%s: not a prompt cache, so it is left as it is; name another file", path);
    }
    return TL_OK;
}

static tl_status read_header(header *out, const tl_engine *engine, const mapped_file *file,
                             tl_error *error) {
    const char *path = engine->saved.path;
    if (file->size < sizeof *out) {
        return REFUSE(error, path, "the prompt cache is cut off after %zu bytes", file->size);
    }
    memcpy(out, file->data, sizeof *out);
    const header ours = header_for(engine, 0);
    if (out->version != VERSION) {
        return REFUSE(error, path, "the prompt cache has version %" PRIu32 ", not %d", out->version,
                      VERSION);
    }
    if (memcmp(out->weights, ours.weights, sizeof ours.weights) != 0) {
        return REFUSE(error, path, "the prompt cache was made with weights %.8s, not %s",
                      out->weights, ours.weights);
    }
    if (memcmp(out->kv_type, ours.kv_type, sizeof ours.kv_type) != 0) {
        return REFUSE(error, path, "the prompt cache was made with kv_type %.8s, not %s",
                      out->kv_type, ours.kv_type);
    }
    if (out->identity != ours.identity) {
        return REFUSE(error, path, "the prompt cache was made %s",
                      "with another model, adapter or Self-Extend, or by a device or a version "
                      "that computes otherwise");
    }
    const uint64_t size = size_for(engine->prefixes.cache, out->count);
    if (file->size != size) {
        return REFUSE(error, path, "the prompt cache is %s: it has %zu bytes, not %" PRIu64,
                      file->size < size ? "cut off" : "damaged", file->size, size);
    }
    return TL_OK;
}

static tl_status keep_tokens(prompt_cache *self, const void *tokens, size_t count,
                             tl_error *error) {
    tl_token *copy = calloc(count + 1, sizeof *copy);
    if (!copy) {
        return FAIL_MEMORY(error);
    }
    memcpy(copy, tokens, count * sizeof *copy);
    free(self->tokens);
    self->tokens = copy;
    self->count = count;
    return TL_OK;
}

// Takes as much of the prompt as this engine could use, and checks all of it.
static tl_status read_pages(kv_sequence *out, tl_engine *engine, const mapped_file *file,
                            tl_error *error) {
    kv_cache *cache = engine->prefixes.cache;
    const size_t count = engine->saved.count;
    const size_t most = MIN(budget_most_tokens(engine), (size_t)engine->context);
    while ((size_t)out->length < MIN(count, most)) {
        TRY(cache_extend(cache, out, error));
    }
    uint64_t sum = checksum_add(0, file->data, sizeof(header));
    sum = checksum_add(sum, engine->saved.tokens, count * sizeof(tl_token));
    const uint8_t *next = file->data + sizeof(header) + count * sizeof(tl_token);
    const size_t size = cache_page_size(cache);
    for (size_t i = 0; i < cache_page_count(cache, count); i++, next += size) {
        sum = checksum_add(sum, next, size);
        if (i < cache_page_count(cache, (size_t)out->length)) {
            cache_write_page(cache, out, i, next);
        }
    }
    if (memcmp(next, &sum, sizeof sum) != 0) {
        return REFUSE(error, engine->saved.path, "the prompt cache is damaged: %s",
                      "its checksum does not match");
    }
    return TL_OK;
}

static tl_status load(tl_engine *engine, const mapped_file *file, tl_error *error) {
    prompt_cache *self = &engine->saved;
    header given;
    TRY(read_header(&given, engine, file, error));
    TRY(keep_tokens(self, file->data + sizeof given, given.count, error));
    kv_sequence sequence = {0};
    prefix_hold hold = {0};
    const tl_status status = read_pages(&sequence, engine, file, error);
    if (status == TL_OK) {
        prefixes_add(&engine->prefixes, &hold, &sequence, self->tokens, true);
    }
    prefixes_release(&engine->prefixes, &hold, &sequence);
    if (engine->budget.keeps_last) {  // the default limit leaves room for it
        engine->budget.prefix_limit += prefixes_idle_bytes(&engine->prefixes);
    }
    return status;
}

tl_status prompt_cache_start(tl_engine *engine, tl_error *error) {
    prompt_cache *self = &engine->saved;
    self->path = option_text(engine->settings, "prompt_cache", NULL);
    if (!self->path) {
        return TL_OK;
    }
    mapped_file file;
    TRY(open_ours(&file, self->path, error));
    tl_status status = find_identity(engine, error);
    if (status == TL_OK && file.size > 0) {
        status = load(engine, &file, error);
        self->settled = disk_check_writable(self->path, NULL) != TL_OK;
    } else if (status == TL_OK) {
        status = disk_check_writable(self->path, error);
    }
    file_unmap(&file);
    return status;
}

typedef struct writer {
    const tl_engine *engine;
    const kv_sequence *sequence;
    uint8_t *page;
    uint64_t sum;
} writer;

static tl_status append(writer *self, partial_file *file, const void *bytes, size_t size,
                        tl_error *error) {
    self->sum = checksum_add(self->sum, bytes, size);
    return partial_append(file, bytes, size, error);
}

static tl_status fill(void *user, partial_file *file, tl_error *error) {
    writer *self = user;
    const kv_cache *cache = self->engine->prefixes.cache;
    const prompt_cache *saved = &self->engine->saved;
    TRY(partial_check_room(file, size_for(cache, saved->count), error));
    const header made = header_for(self->engine, saved->count);
    TRY(append(self, file, &made, sizeof made, error));
    TRY(append(self, file, saved->tokens, saved->count * sizeof(tl_token), error));
    for (size_t i = 0; i < cache_page_count(cache, saved->count); i++) {
        TRY(cache_read_page(cache, self->sequence, i, saved->count, self->page, error));
        TRY(append(self, file, self->page, cache_page_size(cache), error));
    }
    return partial_append(file, &self->sum, sizeof self->sum, error);
}

// Something else may have taken the name since the engine started.
static tl_status save(const tl_engine *engine, const kv_sequence *sequence, tl_error *error) {
    mapped_file present;
    TRY(open_ours(&present, engine->saved.path, error));
    file_unmap(&present);
    writer self = {engine, sequence, malloc(cache_page_size(engine->prefixes.cache)), 0};
    const tl_status status =
        self.page ? disk_fill(engine->saved.path, fill, &self, error) : FAIL_MEMORY(error);
    free(self.page);
    return status;
}

// One long prompt is written for each engine, so a server does not write at every request. A short
// one only starts a file.
tl_status prompt_cache_offer(tl_engine *engine, const kv_sequence *sequence, const tl_token *tokens,
                             size_t count, tl_error *error) {
    prompt_cache *self = &engine->saved;
    if (!self->path || self->settled) {
        return TL_OK;
    }
    const size_t lacking = count - tokens_shared(tokens, self->tokens, MIN(count, self->count));
    if (self->count > 0 && lacking < WORTH_WRITING) {
        return TL_OK;
    }
    TRY(keep_tokens(self, tokens, count, error));
    const tl_status status = save(engine, sequence, error);
    self->settled = status != TL_OK || lacking >= WORTH_WRITING;
    return status;
}

void prompt_cache_free(prompt_cache *self) {
    free(self->tokens);
}
