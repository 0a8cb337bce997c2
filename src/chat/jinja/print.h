// Values as text: Python's str, repr, json.dumps, % and str.format.
#ifndef CHAT_JINJA_PRINT_H
#define CHAT_JINJA_PRINT_H

#include "chat/jinja/collections.h"

value python_str(machine *m, value self);
value python_repr(machine *m, value self);

typedef struct json_style {
    bool ascii;
    bool sorted;
    value indent;  // absent for one line
    value comma, colon;
} json_style;

value python_json(machine *m, value self, const json_style *style);

// `pattern % operand`.
value python_percent(machine *m, value pattern, value operand);

// `pattern.format(*positional, **keywords)`. `keywords` may be NULL.
value python_format(machine *m, value pattern, value positional, const dict *keywords);

#endif
