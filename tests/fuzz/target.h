// What the fuzzer and the replay share: a target takes any bytes, and knows good ones to start
// from.
#ifndef FUZZ_TARGET_H
#define FUZZ_TARGET_H

#include <jansson.h>

#include "base/buffer.h"
#include "base/sizes.h"
#include "tokenloom/tokenloom.h"

typedef struct bytes {
    const char *data;
    size_t size;
} bytes;

typedef void seed_sink(bytes seed);

typedef struct fuzz_target {
    const char *name;
    // True if the product accepted the input. Aborts if it broke a promise.
    bool (*run)(bytes input);
    void (*seeds)(seed_sink *sink);
} fuzz_target;

// Ends with NULL.
extern const fuzz_target *const FUZZ_TARGETS[];

extern const fuzz_target GGUF_TARGET, SAFETENSORS_TARGET, TOKENIZER_TARGET, JINJA_TARGET,
    REGEX_TARGET, GRAMMAR_TARGET, SCHEMA_TARGET, PROMPT_CACHE_TARGET, REQUEST_TARGET;

/* Promises. */

#define REQUIRE(condition) ((condition) ? (void)0 : broken(#condition, "", __FILE__, __LINE__))

// Both take a call that reports to a variable `error`. If it fails, its message must be one line of
// UTF-8, and SUCCEEDS is false.
#define SUCCEEDS(call) succeeded((call), &error, __FILE__, __LINE__)
#define MUST(call) (SUCCEEDS(call) ? (void)0 : broken(#call, error.message, __FILE__, __LINE__))

_Noreturn void broken(const char *promise, const char *detail, const char *file, int line);
bool succeeded(tl_status status, const tl_error *error, const char *file, int line);
bool is_utf8(bytes text);

/* Inputs. One that stands for several texts or files has PART between them. */

#define PART "\n%%\n"

bytes text_bytes(const char *text);

// Takes the first part off `rest`; it is empty if none is left.
bytes next_part(bytes *rest);

// A copy with nothing after it, so that ASan sees a read past its end. The caller frees it.
char *exact_copy(bytes text);

// Writes the file `name` in a scratch folder, with zeros up to `least` bytes, or removes it if that
// leaves it empty. Its path lasts until the next call.
const char *put_file(const char *name, bytes content, size_t least);
const char *scratch_folder(void);

/* Seeds. */

// Appends a file, if there is one at the path that `format` gives.
void append_file(buffer *out, const char *format, ...) __attribute__((format(printf, 2, 3)));
void append_part(buffer *out, bytes part);

// Appends the file `name` of `folder` as a part, which is empty if there is none.
void append_file_part(buffer *out, const char *folder, const char *name);

// Gives the content of `seed` to `sink`, and frees it.
void emit(seed_sink *sink, buffer *seed);

// Calls `visit` for each of the paths that match `pattern`, of which there must be some.
void each_path(const char *pattern, void (*visit)(const char *path, seed_sink *sink),
               seed_sink *sink);

// Gives `sink` the file at `path`.
void emit_file(const char *path, seed_sink *sink);

// Gives `sink` each line of the file `name` in tests/fuzz/seeds, with a newline for each `¶`.
void emit_lines(const char *name, seed_sink *sink);

/* What is done with the things that were accepted. */

// Encodes and decodes `text`, and another.
void use_tokenizer(const tl_tokenizer *tokenizer, bytes text);

// Those of `json`, on one thread and the scalar kernels. The caller frees them.
tl_options *options_of(const char *json);

// Runs one request on a new engine. False if the engine is refused.
bool use_engine(const tl_model *model, const tl_options *options, const tl_token *prompt,
                size_t count);

// Describes and loads a model, and generates two tokens; `adapter` may be NULL. False if either is
// refused.
bool use_model(const char *path, const char *adapter);

// The vocabulary of the guides, which can spell every byte.
const tl_tokenizer *guide_tokenizer(void);

// Takes tokens that `seed` picks from the guide's masks, under a budget. True if that gave a whole
// document, which is then in `text`.
bool walk_guide(buffer *text, const tl_guide *guide, uint64_t seed);

// A number that depends on all of `input`.
uint64_t seed_of(bytes input);

#endif
