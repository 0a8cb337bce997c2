// What the subcommands of `train` share: their flags, the model, the progress bar and the summary.
#ifndef CLI_TRAIN_H
#define CLI_TRAIN_H

#include "arguments.h"
#include "tokenloom/train.h"

// Rows for a subcommand's flags. It gives its own defaults as text.
// clang-format off
#define TRAIN_FLAGS(epochs, learning_rate) \
    {"output", "DIR", "A new or empty folder for the result and the checkpoints. Also -o."}, \
    {"resume", NULL, "Go on from the checkpoint in DIR. Give the other flags as before."}, \
    {"epochs", "N", "Passes over the examples. Default: " epochs "."}, \
    {"max-steps", "N", "Optimiser steps, in place of --epochs."}, \
    {"block-size", "N", "The tokens of a packed block; a longer example is cut. Default: the " \
                        "longest example's, from 512 to 2048."}, \
    {"accumulation-steps", "N", "Blocks in each optimiser step. Default: 1."}, \
    {"learning-rate", "X", "AdamW's highest rate. Default: " learning_rate "."}, \
    {"schedule", "WORD", "How the rate decays: cosine, linear or constant. Default: cosine."}, \
    {"warmup-ratio", "X", "The share of the steps in which the rate rises. Default: 0.05."}, \
    {"weight-decay", "X", "AdamW's decay. Default: 0."}, \
    {"max-grad-norm", "X", "Clip the gradients to this norm; 0 for never. Default: 1."}, \
    {"eval-ratio", "X", "The share of the examples that is held out. Default: 0.05."}, \
    {"eval-data", "FILE", "Held-out examples, in place of --eval-ratio."}, \
    {"save-steps", "N", "Steps between checkpoints. Default: one a minute."}, \
    {"seed", "N", "Of the first values, the order, the split and the noise. Default: 0."}, \
    {"isa", "WORD", "The instruction set of the kernels. All give the same bits. Default: auto."}, \
    {"device", "WORD", "Only cpu: training has no GPU kernels."}
// clang-format on

extern const command TRAIN_LORA_COMMAND;
extern const command TRAIN_MEDUSA_COMMAND;

// Calls the library. `own` is what the subcommand gave to train_command.
typedef tl_status train_function(const tl_model *model, const char *data, const char *out,
                                 const tl_train_options *options, void *own, tl_error *error);

// Reads the shared flags over `options`, loads MODEL and trains on DATA. Gives an exit status.
int train_command(const arguments *given, tl_train_options options, train_function *train,
                  void *own);

#endif
