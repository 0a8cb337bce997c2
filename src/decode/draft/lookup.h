// Finding where the end of a sequence has stood before.
#ifndef DECODE_DRAFT_LOOKUP_H
#define DECODE_DRAFT_LOOKUP_H

#include "tokenloom/common.h"

typedef struct lookup_match {
    size_t length;  // 0 for none
    size_t next;    // the index of what followed
} lookup_match;

// Says whether the token at an index would do as the next one.
typedef bool lookup_filter(void *context, size_t next);

// The latest of the longest matches that pass `filter`, which may be NULL.
lookup_match lookup_find(const tl_token *keys, size_t count, size_t longest, lookup_filter *filter,
                         void *context);

#endif
