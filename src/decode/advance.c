// A request's part in a step: the rows that it proposes, and the token that it commits.
#include "decode/request.h"
#include "decode/rows.h"

int request_wanted_rows(const tl_request *self) {
    return (int)self->count - self->cached.length;
}

int request_propose(tl_request *self, row *rows, int first) {
    const int logit_rows = self->granted_rows == request_wanted_rows(self) ? 1 : 0;
    rows_chain(rows, first, &self->cached, self->tokens + self->cached.length, self->granted_rows,
               logit_rows);
    return logit_rows;
}

static bool is_end_token(const generation_settings *settings, tl_token token) {
    for (size_t i = 0; i < settings->end_token_count; i++) {
        if (settings->end_tokens[i] == token) {
            return true;
        }
    }
    return false;
}

// Adds a token to the answer, and finishes the request if that is where it ends.
static tl_status commit_token(tl_request *self, tl_token token, const float *logits,
                              tl_error *error) {
    const tl_model *model = self->engine->model;
    const bool end_token = is_end_token(&model->generation, token);
    if (end_token && !self->ignore_eos) {
        request_finish(self, TL_FINISH_STOP);
        return TL_OK;
    }
    if (!RESERVE(self->tokens, self->capacity, self->count + 1)) {
        return FAIL_MEMORY(error);
    }
    TRY(scores_add(&self->scores, logits, (size_t)model->shape.vocabulary_size, token, error));
    self->tokens[self->count++] = token;
    if (!end_token) {
        TRY(output_push(&self->output, token, error));
    }
    if (self->output.stops.stopped) {
        request_finish(self, TL_FINISH_STOP);
    } else if (self->count == self->limit) {
        request_finish(self, TL_FINISH_LENGTH);
    }
    return TL_OK;
}

static tl_status choose_and_commit(tl_request *self, const float *logits, tl_error *error) {
    const tl_history history = {self->tokens, self->count, self->prompt_count};
    tl_token token = 0;
    TRY(chooser_next(&token, &self->chooser, self->engine->sampler, logits, &history, error));
    return commit_token(self, token, logits, error);
}

int request_commit(tl_request *self, const float *logits) {
    if (request_wanted_rows(self) > 0) {  // more of the prompt is to come
        return 0;
    }
    tl_error error;
    if (choose_and_commit(self, logits, &error) != TL_OK) {
        request_fail(self, &error);
    }
    return 1;
}
