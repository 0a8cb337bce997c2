// Which files of a repository a name stands for.
#ifndef HUB_NEEDS_H
#define HUB_NEEDS_H

#include "hub/listing.h"

typedef struct needs {
    const listing *files;
    const char *tag;
    bool skip_weights;
    // Makes sure that `file` is in the snapshot, and says where it is.
    tl_status (*obtain)(location *path, void *user, const listed_file *file, tl_error *error);
    void *user;
    bool adapter;
} needs;

// Obtains every file that is needed; none, if the listing shows that there is no model. `gguf` is
// the path of the chosen GGUF file, or NULL if the model is the whole folder.
tl_status needs_meet(const char **gguf, const needs *self, tl_error *error);

#endif
