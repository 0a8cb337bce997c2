// What the data commands share: documents in, JSON lines out. A function that gives an exit status
// also says what went wrong.
#ifndef CLI_DATA_STREAM_H
#define CLI_DATA_STREAM_H

#include "batch_input.h"
#include "ids.h"
#include "vocabulary.h"

enum { MOST_BLOCK_SIZE = 1 << 24 };

// The rows that every data command has among its flags.
#define DATA_STREAM_FLAGS                                                                      \
    {"field", "NAME", "The field that holds the text or the ids."},                            \
        {"lines", NULL, "IN is plain text, with a document on each line."},                    \
        {"no-add-special", NULL, "Put no tokens, such as BOS or the end token, around text."}, \
        {"parse-special", NULL, "The spelling of a special token becomes that token."},        \
        PATTERN_FLAG

extern const command DATA_MLM_COMMAND;
extern const command DATA_SPAN_COMMAND;
extern const command DATA_UL2_COMMAND;
extern const command DATA_FIM_COMMAND;
extern const command DATA_PACK_COMMAND;

// The tokens that go around a text.
typedef struct frame {
    id_list before;
    id_list after;
} frame;

typedef struct data_stream {
    const arguments *given;
    tl_tokenizer *tokenizer;
    batch_input input;
    id_list framing;  // holds the tokens of `around`
    frame around;
    char place[512];  // of the last document, for messages
} data_stream;

// `around` is empty for a document that came as ids. Gives an exit status.
typedef int document_handler(void *context, id_list document, frame around);

// With `ends`, a text's frame closes with the end token. The caller closes `out` either way.
int data_stream_open(data_stream *out, const arguments *given, bool ends);
void data_stream_close(data_stream *self);

// Hands over each document that is not empty, until the input ends, the reader leaves or Ctrl-C.
int data_stream_read(data_stream *self, document_handler *handle, void *context);

// Prints `name`, which holds what comes before it in the line, and a list of `ids` in their frame.
// With `unlabelled`, the frame's tokens are TL_NO_LABEL.
void data_print_list(const char *name, id_list ids, frame around, bool unlabelled);

#endif
