// The prompt cache. The input is a byte of flags and a file. With SEAL, the file gets the size that
// its header implies and a true checksum, as a forger would give it.
#include <string.h>

#include "base/checksum.h"
#include "decode/engine.h"
#include "fuzz/target.h"

enum { SEAL = 0x80, HEADER_BYTES = 40, COUNT_OFFSET = 12, MOST_TOKENS = 500 };
enum { SAVED_TOKENS = 36, PROMPT_TOKENS = 3 };

static const char *const SETTINGS[] = {
    "\"kv_type\": \"f16\", \"logprobs\": 2",
    "\"kv_type\": \"f32\", \"context\": 48, \"temperature\": 1, \"top_p\": 0.9, \"seed\": 1",
    "\"kv_type\": \"q8_0\", \"num_beams\": 2",
    "\"kv_memory\": 1, \"prefix_memory\": 0, \"n\": 2",
};

static const tl_model *model(void) {
    static tl_model *loaded;
    tl_error error;
    if (!loaded) {
        MUST(tl_model_load(&loaded, FIXTURES "/models/mistral.gguf", NULL, &error));
    }
    return loaded;
}

// `path` may be NULL.
static tl_options *options_for(size_t kind, const char *path) {
    buffer json = {0};
    REQUIRE(buffer_printf(&json, "{\"batch_size\": 8, \"max_tokens\": 2, %s}", SETTINGS[kind]));
    tl_options *options = options_of(json.data);
    buffer_free(&json);
    tl_error error;
    if (path) {
        MUST(tl_options_set(options, "prompt_cache", path, &error));
    }
    return options;
}

static const kv_cache *cache_like(size_t kind) {
    static tl_engine *engines[COUNT_OF(SETTINGS)];
    if (!engines[kind]) {
        tl_options *options = options_for(kind, NULL);
        tl_error error;
        MUST(tl_engine_new(&engines[kind], model(), options, &error));
        tl_options_free(options);
    }
    return engines[kind]->prefixes.cache;
}

// Appends `size` bytes, which are zeros once `rest` is used up, and adds them to `sum`.
static void take(buffer *out, uint64_t *sum, bytes *rest, size_t size) {
    const size_t given = MIN(size, rest->size);
    REQUIRE(RESERVE(out->data, out->capacity, out->size + size + 1));
    char *start = memset(out->data + out->size, 0, size);
    memcpy(start, rest->data, given);
    *rest = (bytes){rest->data + given, rest->size - given};
    *sum = checksum_add(*sum, start, size);
    out->size += size;
}

static void seal(buffer *out, bytes rest, const kv_cache *cache) {
    uint64_t sum = 0;
    take(out, &sum, &rest, HEADER_BYTES);
    uint32_t count = 0;
    memcpy(&count, out->data + COUNT_OFFSET, sizeof count);
    count = MIN(count, MOST_TOKENS);
    take(out, &sum, &rest, count * sizeof(tl_token));
    for (size_t i = 0; i < cache_page_count(cache, count); i++) {
        take(out, &sum, &rest, cache_page_size(cache));
    }
    REQUIRE(buffer_append(out, &sum, sizeof sum));
}

static bool generate(size_t kind, const char *path, size_t count) {
    tl_token prompt[SAVED_TOKENS];
    for (size_t i = 0; i < count; i++) {
        prompt[i] = (tl_token)(i + 1);
    }
    tl_options *options = options_for(kind, path);
    const bool accepted = use_engine(model(), options, prompt, count);
    tl_options_free(options);
    return accepted;
}

static bool run(bytes input) {
    if (input.size == 0) {
        return false;
    }
    const uint8_t flags = (uint8_t)input.data[0];
    const size_t kind = flags % COUNT_OF(SETTINGS);
    bytes file = {input.data + 1, input.size - 1};
    buffer sealed = {0};
    if (flags & SEAL) {
        seal(&sealed, file, cache_like(kind));
        file = (bytes){sealed.data, sealed.size};
    }
    const char *path = put_file("prompt.cache", file, 0);
    buffer_free(&sealed);
    return generate(kind, path, PROMPT_TOKENS);
}

// Each file whole, and cut after its tokens for `seal` to fill up.
static void seeds(seed_sink *sink) {
    for (size_t kind = 0; kind < COUNT_OF(SETTINGS); kind++) {
        const char *path = put_file("prompt.cache", text_bytes(""), 0);
        if (!generate(kind, path, SAVED_TOKENS)) {
            broken("an engine starts with", SETTINGS[kind], __FILE__, __LINE__);
        }
        buffer seed = {0};
        REQUIRE(buffer_printf(&seed, "%c", (int)kind));
        append_file(&seed, "%s", path);
        REQUIRE(seed.size > HEADER_BYTES);
        sink((bytes){seed.data, seed.size});
        seed.data[0] = (char)(kind | SEAL);
        buffer_truncate(&seed, 1 + HEADER_BYTES + SAVED_TOKENS * sizeof(tl_token));
        emit(sink, &seed);
    }
}

const fuzz_target PROMPT_CACHE_TARGET = {"prompt_cache", run, seeds};
