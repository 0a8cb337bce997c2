// Reads a file of JSON values: one on each line, or all in one array.
#ifndef TRAIN_RECORDS_H
#define TRAIN_RECORDS_H

#include <jansson.h>

#include "base/error.h"

// May change `record`, which starts on `line` and is freed afterwards.
typedef tl_status (*record_visitor)(void *user, json_t *record, size_t line);

// Holds one record at a time. A failure, the visitor's too, gets the path and the line before it.
tl_status records_read(const char *path, record_visitor visit, void *user, tl_error *error);

#endif
