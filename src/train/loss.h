// The cross-entropy of rows of logits, and its gradient.
#ifndef TRAIN_LOSS_H
#define TRAIN_LOSS_H

#include "train/product.h"

enum { LOSS_MOST_ROWS = 256 };

// Gives the sum over the rows of -log softmax(logits)[target], and turns the logits into the
// gradient of `weight` times that sum. With a `cap`, each logit x first becomes cap * tanh(x /
// cap). There are at most LOSS_MOST_ROWS rows, and every target is below the number of columns.
double cross_entropy(const workers *team, view logits, const tl_token *targets, float cap,
                     float weight);

// Turns x into cap * tanh(x / cap), in place.
void soft_cap(const workers *team, float *x, int count, float cap);

#endif
