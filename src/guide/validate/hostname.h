// Host names, international ones included.
#ifndef GUIDE_VALIDATE_HOSTNAME_H
#define GUIDE_VALIDATE_HOSTNAME_H

#include "tokenloom/common.h"

// TL_OK or TL_ERR_INVALID, by RFC 1123 and IDNA2008. `text` is valid UTF-8.
tl_status hostname_check(const char *text, size_t size);

#endif
