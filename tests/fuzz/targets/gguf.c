// GGUF files, read as a model, a vocabulary and a chat template. The input is the start of a file,
// which is tried as it is and with zeros for the weights, so that mutations land in the header.
#include "format/gguf.h"

#include "fuzz/target.h"

enum { PADDED_BYTES = 360000 };

static bool read_text_parts(const char *path) {
    tl_error error;
    tl_chat_template *chat = NULL;
    SUCCEEDS(tl_chat_template_load(&chat, path, &error));
    tl_chat_template_free(chat);
    tl_tokenizer *tokenizer = NULL;
    if (!SUCCEEDS(tl_tokenizer_load(&tokenizer, path, NULL, &error))) {
        return false;
    }
    use_tokenizer(tokenizer, text_bytes("a b"));
    tl_tokenizer_free(tokenizer);
    return true;
}

static bool run(bytes input) {
    const bool has_vocabulary = read_text_parts(put_file("model.gguf", input, 0));
    return use_model(put_file("model.gguf", input, PADDED_BYTES), NULL) || has_vocabulary;
}

static void emit_header(const char *path, seed_sink *sink) {
    tl_error error;
    gguf_file file;
    MUST(gguf_open(&file, path, &error));
    size_t size = file.mapping.size;
    for (size_t i = 0; i < file.tensors.count; i++) {
        size = MIN(size, (size_t)(file.tensors.items[i].data - file.mapping.data));
    }
    sink((bytes){(const char *)file.mapping.data, size});
    gguf_close(&file);
}

static void seeds(seed_sink *sink) {
    each_path(FIXTURES "/models/*.gguf", emit_header, sink);
    each_path(FIXTURES "/tokenizers/*.gguf", emit_file, sink);
    each_path(FIXTURES "/chat/*.gguf", emit_file, sink);
}

const fuzz_target GGUF_TARGET = {"gguf", run, seeds};
