// Copies what live requests have generated. This is all that runs on the engine's thread.
#include <stdlib.h>
#include <string.h>

#include "dialect.h"

void pieces_move(piece_list *to, piece_list *from) {
    if (from->first) {
        *(to->last ? &to->last->next : &to->first) = from->first;
        to->last = from->last;
    }
    to->failed |= from->failed;
    *from = (piece_list){0};
}

void pieces_free(piece_list *self) {
    while (self->first) {
        piece *next = self->first->next;
        free(self->first);
        self->first = next;
    }
    *self = (piece_list){0};
}

static void add_piece(piece_list *out, size_t choice_index, piece_kind kind, const void *bytes,
                      size_t size) {
    piece *made = malloc(sizeof *made + size);
    if (made) {
        *made = (piece){.choice = choice_index, .kind = kind, .size = size};
        memcpy(made->bytes, bytes, size);
    }
    pieces_move(out, &(piece_list){made, made, !made});
}

static void read_scores(exchange *self, size_t index, piece_list *out) {
    choice *from = &self->choices[index];
    const size_t prompt_count = (size_t)tl_request_get(from->sequence, TL_REQUEST_PROMPT_TOKENS);
    if (from->scores_read == 0) {
        from->scores_read = self->echoes ? 1 : prompt_count;
    }
    for (;; from->scores_read++) {
        const tl_logprob *top = NULL;
        size_t count = 0;
        const tl_logprob *own = tl_request_logprob(from->sequence, from->scores_read, &top, &count);
        if (!own) {
            return;
        }
        count = count < (size_t)self->alternatives ? count : (size_t)self->alternatives;
        tl_logprob scores[1 + MAX_ALTERNATIVES] = {*own};
        for (size_t i = 0; i < count; i++) {
            scores[1 + i] = top[i];
        }
        add_piece(out, index, PIECE_SCORE, scores, (1 + count) * sizeof *scores);
    }
}

static void read_text(exchange *self, size_t index, piece_list *out) {
    for (const tl_piece *next; (next = tl_request_read_piece(self->choices[index].sequence));) {
        add_piece(out, index, (piece_kind)next->kind, next->text, next->size);
    }
}

void exchange_read(exchange *self, size_t index, piece_list *out) {
    const size_t each = self->choice_count / self->request_count;
    for (size_t i = index * each; i < (index + 1) * each; i++) {
        if (self->alternatives >= 0) {
            read_scores(self, i, out);
        }
        read_text(self, i, out);
    }
}
