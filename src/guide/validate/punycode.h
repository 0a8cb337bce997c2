// Punycode (RFC 3492), for one label of a host name.
#ifndef GUIDE_VALIDATE_PUNYCODE_H
#define GUIDE_VALIDATE_PUNYCODE_H

#include <stdbool.h>
#include <stdint.h>

enum { MOST_LABEL_SIZE = 63 };

typedef struct host_label {
    int32_t points[MOST_LABEL_SIZE];
    int count;
} host_label;

// `code` is in lower case, and without "xn--". False if it is malformed.
bool punycode_decode(host_label *out, const int32_t *code, int count);

// The length of a label's code, without "xn--".
int punycode_length(const host_label *label);

#endif
