// A conversation in a file. Each function says what went wrong and gives an exit status.
#ifndef CLI_TRANSCRIPT_H
#define CLI_TRANSCRIPT_H

#include <jansson.h>

#include "tokenloom/model.h"

// Replaces the file in one step, so that a failure leaves the old one whole.
int transcript_save(const json_t *messages, const char *path);

// The caller calls json_decref on the array of checked messages.
int transcript_load(json_t **messages, const char *path, const tl_model *model);

#endif
