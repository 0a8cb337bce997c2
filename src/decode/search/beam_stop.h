// Stop strings for a beam, whose tokens become text only when the search is over.
#ifndef DECODE_SEARCH_BEAM_STOP_H
#define DECODE_SEARCH_BEAM_STOP_H

#include "tokenloom/engine.h"

// Whether a stop string of the request ends in the content that the last of `count` tokens adds.
tl_status beam_meets_stop(bool *out, const tl_request *request, const tl_token *answer,
                          size_t count, tl_error *error);

#endif
