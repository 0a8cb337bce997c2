// The public functions that belong to no topic.
#include "tokenloom/common.h"

#include <stdlib.h>

const char *tl_version(void) {
    return TOKENLOOM_VERSION;
}

void tl_free(void *memory) {
    free(memory);
}
