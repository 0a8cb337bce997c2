// Reads the options `tools` and `tool_choice`.
#ifndef DECODE_TOOLS_H
#define DECODE_TOOLS_H

#include "chat/answer_form.h"
#include "decode/options.h"

// Sets the rule of `form` and the tools that it may call. `*shown` gets all the tools as templates
// take them, or NULL if there are none; the caller calls json_decref.
tl_status tools_read(json_t **shown, answer_form *form, const tl_options *options, tl_error *error);

// Whether `tools` is given, and is no empty list.
bool tools_are_given(const tl_options *options);

// Whether `tool_choice` is given and makes the answer a call; and whether it names the tool.
bool tools_are_required(const tl_options *options);
bool tool_is_named(const tl_options *options);

#endif
