// Changes a conversation's tools, calls and results into what its template can take.
#ifndef CHAT_HISTORY_H
#define CHAT_HISTORY_H

#include "base/json.h"

enum { CALL_ID_SIZE = 9 };

// Writes letters and digits, and a NUL.
void call_id_from(char out[CALL_ID_SIZE + 1], uint64_t bits);

// Replaces each id that call_id_from could not have written, in a call and in its result alike.
tl_status history_shorten_ids(json_t *variables, tl_error *error);

// Writes calls and results as text, and removes the variable "tools". Calls are in the plain format
// if the model `knows_tools`, else in words. If `describe`, the first message then says what the
// tools are and how to call them.
tl_status history_as_text(json_t *variables, bool describe, bool knows_tools, tl_error *error);

#endif
