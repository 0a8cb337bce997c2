// Arithmetic and comparisons.
#ifndef CHAT_JINJA_OPERATORS_H
#define CHAT_JINJA_OPERATORS_H

#include "chat/jinja/value.h"

typedef enum operation {
    OPERATOR_ADD,
    OPERATOR_SUBTRACT,
    OPERATOR_MULTIPLY,
    OPERATOR_DIVIDE,
    OPERATOR_FLOOR_DIVIDE,
    OPERATOR_MODULO,
    OPERATOR_POWER,
    OPERATOR_CONCATENATE,
    OPERATOR_EQUAL,
    OPERATOR_UNEQUAL,
    OPERATOR_LESS,
    OPERATOR_AT_MOST,
    OPERATOR_GREATER,
    OPERATOR_AT_LEAST,
    OPERATOR_IN,
    OPERATOR_NOT_IN,
} operation;

const char *python_symbol(operation which);

// Up to OPERATOR_CONCATENATE.
value python_calculate(machine *m, operation which, value left, value right);

// From OPERATOR_EQUAL on.
bool python_holds(machine *m, operation which, value left, value right);

value python_negate(machine *m, value self);

// int(real).
value python_truncate(machine *m, double real);

#endif
