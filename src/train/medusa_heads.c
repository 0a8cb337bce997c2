// All the heads share each product: one from the states, and one with the shortlist's rows.
#include "train/medusa_heads.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "train/loss.h"

// Of the mean square, added to each variance, so that an element that hardly varies stays small.
static const double VARIANCE_FLOOR = 1e-4;

// Rows come out with a length of about 1.
static void measure(const standard *out, view rows) {
    double total = 0;
    for (int j = 0; j < rows.columns; j++) {
        double sum = 0;
        double squares = 0;
        for (size_t i = 0; i < (size_t)rows.rows; i++) {
            const double value = view_row(rows, i)[j];
            sum += value;
            squares += value * value;
        }
        out->means[j] = (float)(sum / rows.rows);
        out->scales[j] = (float)fmax(0, (squares - sum * sum / rows.rows) / rows.rows);
        total += squares / rows.rows;
    }
    for (int j = 0; j < rows.columns; j++) {
        const double spread = (double)out->scales[j] * rows.columns + VARIANCE_FLOOR * total;
        out->scales[j] = spread > 0 ? (float)(1 / sqrt(spread)) : 1;
    }
}

static void standardize(view rows, const standard *by) {
    for (size_t i = 0; i < (size_t)rows.rows; i++) {
        float *values = view_row(rows, i);
        for (int j = 0; j < rows.columns; j++) {
            values[j] = (values[j] - by->means[j]) * by->scales[j];
        }
    }
}

tl_status medusa_heads_start(medusa_heads *out, const tl_model *model, int head_count,
                             tl_token *tokens, int token_count, int most_rows, tl_error *error) {
    const size_t width = (size_t)model->shape.width;
    const size_t pairs = (size_t)most_rows * (size_t)head_count;
    *out = (medusa_heads){{head_count, token_count, NULL, NULL}, .width = (int)width};
    out->weights.tokens = tokens;
    out->value_count = medusa_matrix_values(head_count, out->width) + head_count * width;
    out->weights.values = calloc(out->value_count, sizeof(float));
    out->output = view_of(calloc(token_count * width, sizeof(float)), token_count, out->width);
    out->states = calloc(most_rows * width, sizeof *out->states);
    out->moved = calloc(pairs * width, sizeof *out->moved);
    out->places = calloc(pairs, sizeof *out->places);
    out->targets = calloc(pairs, sizeof *out->targets);
    out->gathered = calloc(LOSS_MOST_ROWS * width, sizeof *out->gathered);
    out->logits = calloc(LOSS_MOST_ROWS * (size_t)token_count, sizeof *out->logits);
    float *vectors = out->of_states.means = calloc(4 * width, sizeof *vectors);
    if (!out->weights.values || !out->output.values || !out->states || !out->moved ||
        !out->places || !out->targets || !out->gathered || !out->logits || !vectors) {
        return FAIL_MEMORY(error);
    }
    out->of_states.scales = vectors + width;
    out->of_output = (standard){vectors + 2 * width, vectors + 3 * width};
    for (int i = 0; i < token_count; i++) {
        matrix_read_row(&model->output.weight, tokens[i], view_row(out->output, (size_t)i));
    }
    measure(&out->of_output, out->output);
    standardize(out->output, &out->of_output);
    return TL_OK;
}

void medusa_heads_free(medusa_heads *self) {
    medusa_weights_free(&self->weights);
    free(self->of_states.means);
    free(self->output.values);
    free(self->states);
    free(self->moved);
    free(self->places);
    free(self->targets);
    free(self->gathered);
    free(self->logits);
}

void medusa_heads_calibrate(medusa_heads *self, int count) {
    measure(&self->of_states, view_of(self->states, count, self->width));
}

static int compare_tokens(const void *left, const void *right) {
    const tl_token a = *(const tl_token *)left;
    const tl_token b = *(const tl_token *)right;
    return (a > b) - (a < b);
}

// A row's own target is token t + 1, so head k's is that of the row k + 1 later in the same answer.
static int list_pairs(const medusa_heads *self, const batch *block) {
    const medusa_weights *heads = &self->weights;
    int count = 0;
    for (int row = 0, state = 0; row < block->count; row++) {
        if (block->targets[row] == TL_NO_LABEL) {
            continue;
        }
        for (int k = 0, later = row + 1; k < heads->head_count; k++, later++) {
            if (later == block->count || block->positions[later] == 0 ||
                block->targets[later] == TL_NO_LABEL) {
                break;
            }
            const tl_token *found =
                bsearch(&block->targets[later], heads->tokens, (size_t)heads->token_count,
                        sizeof *found, compare_tokens);
            if (found) {
                self->places[count] = state * heads->head_count + k;
                self->targets[count++] = (tl_token)(found - heads->tokens);
            }
        }
        state++;
    }
    return count;
}

// Turns the rows of `moved` at some of the pairs into their gradients.
static double score_pairs(const medusa_heads *self, const workers *team, int first, int count,
                          float weight) {
    const size_t width = (size_t)self->width;
    const view gathered = view_of(self->gathered, count, self->width);
    const view logits = view_of(self->logits, count, self->output.rows);
    const float *bias =
        self->weights.values + medusa_matrix_values(self->weights.head_count, self->width);
    for (size_t i = 0; i < (size_t)count; i++) {
        const size_t place = (size_t)self->places[first + i];
        const float *own_bias = bias + place % (size_t)self->weights.head_count * width;
        for (size_t j = 0; j < width; j++) {
            self->gathered[i * width + j] = self->moved[place * width + j] + own_bias[j];
        }
    }
    product_set(team, logits, gathered, transposed(self->output));
    const double loss = cross_entropy(team, logits, self->targets + first, 0, weight);
    if (weight > 0) {
        product_set(team, gathered, logits, self->output);
        for (size_t i = 0; i < (size_t)count; i++) {
            memcpy(self->moved + (size_t)self->places[first + i] * width, view_row(gathered, i),
                   width * sizeof(float));
        }
    }
    return loss;
}

static void add_gradients(const medusa_heads *self, const workers *team, view moved, view states,
                          int pairs, float *gradients) {
    const size_t width = (size_t)self->width;
    const int head_count = self->weights.head_count;
    float *of_bias = gradients + medusa_matrix_values(head_count, self->width);
    for (int place = 0, pair = 0; place < moved.rows * head_count; place++) {
        float *gradient = self->moved + (size_t)place * width;
        if (pair == pairs || self->places[pair] != place) {
            memset(gradient, 0, width * sizeof *gradient);
            continue;
        }
        for (size_t j = 0; j < width; j++) {
            of_bias[(size_t)(place % head_count) * width + j] += gradient[j];
        }
        pair++;
    }
    product_add(team, view_of(gradients, moved.columns, self->width), transposed(moved), states);
}

double medusa_heads_learn(medusa_heads *self, const workers *team, const batch *block, float weight,
                          float *gradients) {
    const int pairs = list_pairs(self, block);
    if (pairs == 0) {
        return 0;
    }
    const double share = (double)block->target_count / pairs;
    const view states = view_of(self->states, block->target_count, self->width);
    const view moved = view_of(self->moved, states.rows, self->weights.head_count * self->width);
    standardize(states, &self->of_states);
    product_set(team, moved, states,
                transposed(view_of(self->weights.values, moved.columns, self->width)));
    double loss = 0;
    for (int first = 0; first < pairs; first += LOSS_MOST_ROWS) {
        loss += score_pairs(self, team, first, MIN(LOSS_MOST_ROWS, pairs - first),
                            (float)(weight * share));
    }
    if (weight > 0) {
        add_gradients(self, team, moved, states, pairs, gradients);
    }
    return loss * share;
}

// The output rows' means add the same to every logit, so they need no place.
void medusa_heads_fold(float *out, const medusa_heads *self) {
    const size_t width = (size_t)self->width;
    const size_t biases = medusa_matrix_values(self->weights.head_count, self->width);
    const float *values = self->weights.values;
    for (size_t row = 0; row < biases / width; row++) {
        const double scale = self->of_output.scales[row % width];
        double bias = scale * values[biases + row];
        for (size_t j = 0; j < width; j++) {
            out[row * width + j] =
                (float)(scale * values[row * width + j] * self->of_states.scales[j]);
            bias -= (double)out[row * width + j] * self->of_states.means[j];
        }
        out[biases + row] = (float)bias;
    }
}
