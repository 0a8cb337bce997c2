// Unicode Normalization Form C.
#ifndef TOKENIZER_NFC_H
#define TOKENIZER_NFC_H

#include "base/buffer.h"

// Appends the normal form of `text`, in which broken UTF-8 stays as it is. False when out of
// memory.
bool nfc_append(buffer *out, const char *text, size_t size);

#endif
