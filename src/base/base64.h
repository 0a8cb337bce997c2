// Base64 with padding (RFC 4648, section 4).
#ifndef BASE_BASE64_H
#define BASE_BASE64_H

#include "base/buffer.h"

// Writes the bytes that `text` stands for, at most `size`. False if it is not base64.
bool base64_read(char *bytes, size_t *count, const char *text, size_t size);

// False when out of memory.
bool base64_append(buffer *out, const char *bytes, size_t size);

#endif
