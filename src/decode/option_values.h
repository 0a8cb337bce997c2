// Checks a value against its option's row and puts it in stored form: a word in lower case, a list
// as an array, a schema or a key as its text, and a token map as an object from ids to numbers.
#ifndef DECODE_OPTION_VALUES_H
#define DECODE_OPTION_VALUES_H

#include "base/json.h"
#include "tokenloom/options.h"

// Both give a value of the caller's own, to json_decref, or fail naming the option and the value.
tl_status option_value_from_json(json_t **out, const tl_option_info *option, const json_t *given,
                                 tl_error *error);
tl_status option_value_from_text(json_t **out, const tl_option_info *option, const char *text,
                                 tl_error *error);

// Fails, saying what `option` accepts in place of the value `shown`.
tl_status option_refuse(const tl_option_info *option, const char *shown, tl_error *error);

#endif
