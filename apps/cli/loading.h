// From a command's MODEL operand to files, a model and an engine. Each function says what went
// wrong and gives an exit status.
#ifndef CLI_LOADING_H
#define CLI_LOADING_H

#include "arguments.h"

// Starts as {0}.
typedef struct progress_bar {
    bool drawn;
    double last_drawn;
} progress_bar;

// A tl_progress_callback for a progress_bar, which is drawn on a terminal. Ctrl-C cancels.
bool progress_bar_show(void *user, const char *file, uint64_t done, uint64_t total);
void progress_bar_erase(const progress_bar *self);

// Downloads the model if it must, or if `refresh` finds a newer one. The caller calls tl_free.
int resolve_model(char **path, const arguments *given, bool refresh);

// The same without the weights, where they are files of their own.
int resolve_vocabulary(char **path, const arguments *given);

int resolve_adapter(char **path, const char *name);

typedef struct loaded {
    tl_model *model;
    tl_engine *engine;
} loaded;

// Also shows the model's notes. The caller calls unload either way.
int load(loaded *out, const arguments *given);
void unload(loaded *self);

#endif
