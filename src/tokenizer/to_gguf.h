// Writing a tokenizer into the metadata of a GGUF file.
#ifndef TOKENIZER_TO_GGUF_H
#define TOKENIZER_TO_GGUF_H

#include "format/gguf_writer.h"
#include "tokenloom/tokenizer.h"

// What the caller has yet to write or say.
typedef struct gguf_vocabulary {
    tl_token prefix;   // that goes before a text, and must be the file's BOS; or -1
    tl_token suffix;   // the same after it, and EOS
    const char *note;  // or NULL
} gguf_vocabulary;

// Writes the rules and exactly `size` tokens of a tokenizer that did not come from GGUF. Fails with
// TL_ERR_UNSUPPORTED, naming what GGUF cannot express.
tl_status tokenizer_to_gguf(gguf_vocabulary *out, gguf_writer *writer,
                            const tl_tokenizer *tokenizer, size_t size, tl_error *error);

#endif
