// Reading an answer piece by piece. Its parts come in a fixed order, so a place in each is enough.
#include "tokenloom/pieces.h"

#include "decode/request.h"

static bool take_rest(output *self, tl_piece_kind kind, const buffer *text, size_t *read) {
    if (*read == text->size) {
        return false;
    }
    self->piece = (tl_piece){kind, text->data + *read, text->size - *read, 0, NULL};
    *read = text->size;
    return true;
}

static bool take_from_calls(output *self) {
    const reader *parts = &self->parts;
    if (self->calls_read > 0 &&
        take_rest(self, TL_PIECE_ARGUMENTS, &parts->calls[self->calls_read - 1].arguments,
                  &self->arguments_read)) {
        return true;
    }
    if (self->calls_read == parts->call_count) {
        return false;
    }
    self->arguments_read = 0;
    output_call_id(self->piece_id, self, self->calls_read);
    return take_rest(self, TL_PIECE_CALL, &parts->calls[self->calls_read++].name, &(size_t){0});
}

const tl_piece *tl_request_read_piece(tl_request *request) {
    output *self = &tl_request_sequence(request, 0)->output;
    if (take_rest(self, TL_PIECE_REASONING, &self->parts.reasoning, &self->reasoning_read) ||
        take_rest(self, TL_PIECE_CONTENT, &self->text, &self->read)) {
        return &self->piece;
    }
    if (!take_from_calls(self)) {
        return NULL;
    }
    self->piece.call_index = self->calls_read - 1;
    self->piece.call_id = self->piece_id;
    return &self->piece;
}
