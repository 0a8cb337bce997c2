// Byte-pair encoding into a sink: slower than bpe_encode, but it knows each token's text.
#ifndef TOKENIZER_BPE_PARTS_H
#define TOKENIZER_BPE_PARTS_H

#include "tokenizer/bpe.h"
#include "tokenizer/sink.h"

// A special token that the sink forbids falls apart into its characters. `merged` is scratch.
tl_status bpe_encode_parts(const bpe_model *model, bpe_scratch *scratch, token_list *merged,
                           fragment word, token_sink *out);

#endif
