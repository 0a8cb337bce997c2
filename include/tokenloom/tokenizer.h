// Text to token ids and back. Needs no model and no threads.
#ifndef TOKENLOOM_TOKENIZER_H
#define TOKENLOOM_TOKENIZER_H

#include "tokenloom/common.h"

/** A vocabulary and its rules. May be shared between threads. */
typedef struct tl_tokenizer tl_tokenizer;

/** Turns a stream of tokens into text. Belongs to one thread at a time. */
typedef struct tl_detokenizer tl_detokenizer;

enum {
    TL_ENCODE_ADD_SPECIAL = 1,    // add the tokens that the model expects around a text, as BOS
    TL_ENCODE_PARSE_SPECIAL = 2,  // the spelling of a special token becomes that token
};

enum {
    TL_DECODE_SKIP_SPECIAL = 1,  // special tokens give no text
    TL_DECODE_CONTINUATION = 2,  // the tokens follow other text, so a leading space stays
};

/** The bytes of a text from `start` up to, but not including, `end`. */
typedef struct tl_span {
    size_t start;
    size_t end;
} tl_span;

/** Start from `{.size = sizeof(tl_tokenizer_options)}`; zero is the default of every other field.
 */
typedef struct tl_tokenizer_options {
    size_t size;
    // How a rank file, or vocab.json with merges.txt, cuts text into words: "gpt2", "cl100k",
    // "o200k", or a regular expression as tiktoken takes it.
    const char *pattern;
    // These override the settings of a WordPiece vocabulary; the first, those of Unigram too.
    const char *unk_token;                  // stands for text that has no pieces
    const char *continuing_subword_prefix;  // starts each piece after a word's first
    size_t max_input_chars_per_word;        // a longer word is `unk_token`
} tl_tokenizer_options;

/** Loads a `tokenizer.json`, a tiktoken rank file, the vocabulary of a GGUF file, or a folder with
 *  `tokenizer.json` or with `vocab.json` and `merges.txt`. `options` may be NULL.
 *  Fails with TL_ERR_UNSUPPORTED, naming the component, rather than tokenize differently, and with
 *  TL_ERR_ARGUMENT for an option that the file needs and lacks, or that does not apply to it. */
TL_API tl_status tl_tokenizer_load(tl_tokenizer **out, const char *path,
                                   const tl_tokenizer_options *options, tl_error *error);

/** The same for the text of a `tokenizer.json` or of a rank file, which is not kept. */
TL_API tl_status tl_tokenizer_from_text(tl_tokenizer **out, const char *text, size_t size,
                                        const tl_tokenizer_options *options, tl_error *error);

TL_API void tl_tokenizer_free(tl_tokenizer *tokenizer);

/** Writes a `tokenizer.json` if `path` ends in ".json", or a rank file if in ".tiktoken": all of
 *  it, or nothing. Fails with TL_ERR_UNSUPPORTED, naming what the format cannot express.
 *  For a rank file, `*rest` is a JSON object with the `pat_str` and `special_tokens` that tiktoken
 *  needs beside it, which the caller frees with tl_free; otherwise NULL. `rest` may be NULL. */
TL_API tl_status tl_tokenizer_export(char **rest, const tl_tokenizer *tokenizer, const char *path,
                                     tl_error *error);

/** Things that the user should be told, such as that the file left a setting to a default: one
 *  line for each `index` from 0, then NULL. The tokenizer owns them. */
TL_API const char *tl_tokenizer_note(const tl_tokenizer *tokenizer, size_t index);

/** One more than the highest id. A model's logits may be padded beyond it. */
TL_API size_t tl_tokenizer_size(const tl_tokenizer *tokenizer);

/** The token that ends a text, as the tokenizer's files name it, or else a special token with a
 *  well-known spelling such as `<|endoftext|>`; -1 if there is none. A model may have others. */
TL_API tl_token tl_tokenizer_end_token(const tl_tokenizer *tokenizer);

/** Encodes `size` bytes with TL_ENCODE_* `flags`. The caller frees `*tokens` with tl_free. */
TL_API tl_status tl_tokenizer_encode(tl_token **tokens, size_t *count,
                                     const tl_tokenizer *tokenizer, const char *text, size_t size,
                                     unsigned flags, tl_error *error);

/** As tl_tokenizer_encode, and gives the bytes of `text` that each token came from. Tokens that
 *  share a character each get all of it; those added around the text get {0, 0}.
 *  The caller frees `*tokens` and `*offsets` with tl_free. */
TL_API tl_status tl_tokenizer_encode_offsets(tl_token **tokens, tl_span **offsets, size_t *count,
                                             const tl_tokenizer *tokenizer, const char *text,
                                             size_t size, unsigned flags, tl_error *error);

/** Gives all that a stream with TL_DECODE_* `flags` would, followed by a NUL that `*size` does not
 *  count. The caller frees `*text` with tl_free. */
TL_API tl_status tl_tokenizer_decode(char **text, size_t *size, const tl_tokenizer *tokenizer,
                                     const tl_token *tokens, size_t count, unsigned flags,
                                     tl_error *error);

/** The exact bytes that `token` adds in the middle of a text; they may be part of a character.
 *  The tokenizer owns them. NULL for an id that the vocabulary lacks. */
TL_API const char *tl_tokenizer_token_bytes(const tl_tokenizer *tokenizer, tl_token token,
                                            size_t *size);

/** Starts a stream with TL_DECODE_* `flags`. `tokenizer` must outlive it. */
TL_API tl_status tl_detokenizer_new(tl_detokenizer **out, const tl_tokenizer *tokenizer,
                                    unsigned flags, tl_error *error);

TL_API void tl_detokenizer_free(tl_detokenizer *detokenizer);

/** Gives the text that `token` completes: whole UTF-8 characters, perhaps none, with U+FFFD for
 *  bytes that cannot become one. `*text` lasts until the next call on `detokenizer`.
 *  Fails with TL_ERR_ARGUMENT for an id that the vocabulary lacks. */
TL_API tl_status tl_detokenizer_push(const char **text, size_t *size, tl_detokenizer *detokenizer,
                                     tl_token token, tl_error *error);

/** Ends the stream and gives what was held back. */
TL_API tl_status tl_detokenizer_flush(const char **text, size_t *size, tl_detokenizer *detokenizer,
                                      tl_error *error);

#endif
