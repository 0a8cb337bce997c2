// What the library knows of a sequence beyond its public calls.
#ifndef DECODE_SEQUENCE_H
#define DECODE_SEQUENCE_H

#include "tokenloom/sequence.h"

// The length of a row of its logits.
size_t sequence_width(const tl_sequence *sequence);

#endif
