// Numbers as text, with a decimal point whatever the program's locale.
#ifndef BASE_NUMBER_H
#define BASE_NUMBER_H

#include "base/buffer.h"

// Reads all of `text` as a finite decimal number.
bool number_parse(const char *text, double *value);

// Appends a finite float as JSON, with the fewest digits that read back to the same bits, and with
// a point or an exponent so that no reader takes it for an integer.
bool number_append(buffer *out, float value);

#endif
