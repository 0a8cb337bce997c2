// Lists of token ids as people and programs write them.
#ifndef CLI_IDS_H
#define CLI_IDS_H

#include <jansson.h>

#include "command.h"

typedef struct id_list {
    tl_token *items;
    size_t count;
} id_list;

// Each says what is wrong at `place` and gives an exit status. The caller frees `items` either way.
// In `text`, which ends with a NUL, white space, commas and square brackets separate the ids.
int ids_from_text(id_list *out, const char *text, size_t size, const char *place);
int ids_from_json(id_list *out, const json_t *list, const char *place);

// To stdout, with `separator` between them.
void ids_print(id_list ids, char separator);

#endif
