// Reading an answer that has reasoning or tool calls, as it is generated.
#ifndef TOKENLOOM_PIECES_H
#define TOKENLOOM_PIECES_H

#include "tokenloom/engine.h"

/** An answer has its reasoning first, then its content, then each call with its arguments. */
typedef enum tl_piece_kind {
    TL_PIECE_CONTENT = 0,    // more of the text
    TL_PIECE_REASONING = 1,  // more of `reasoning_content`
    TL_PIECE_CALL = 2,       // a call begins, and the text is the tool's whole name
    TL_PIECE_ARGUMENTS = 3,  // more of the JSON object that is that call's arguments
} tl_piece_kind;

/** Later versions may add fields at the end. */
typedef struct tl_piece {
    tl_piece_kind kind;
    const char *text;  // whole UTF-8 characters, at least one, with a NUL after `size` bytes
    size_t size;
    size_t call_index;    // of a call and its arguments, from 0
    const char *call_id;  // of a call and its arguments, else NULL
} tl_piece;

/** The next piece that has not been read, or NULL if there is none yet. The pieces add up to the
 *  result, and hold no part of a marker or a stop string. Content that this gives is not given
 *  again by tl_request_read, nor the other way round. The request owns the piece, which lasts until
 *  the next read, step or cancel. */
TL_API const tl_piece *tl_request_read_piece(tl_request *request);

#endif
