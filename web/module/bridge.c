// The calls that take structs, with their fields as arguments: JavaScript then needs to know no
// layout but that of tl_error.
#include "tokenloom/tokenloom.h"

_Static_assert(offsetof(tl_error, message) == 4 && sizeof(tl_error) == 1028, "see runtime.js");

tl_status bridge_sample(tl_token *out, tl_sampler *sampler, const float *logits, double temperature,
                        size_t top_k, double top_p, double min_p, double random, tl_error *error);

tl_status bridge_sample(tl_token *out, tl_sampler *sampler, const float *logits, double temperature,
                        size_t top_k, double top_p, double min_p, double random, tl_error *error) {
    const tl_sampling sampling = {
        .size = sizeof sampling,
        .temperature = temperature,
        .top_k = top_k,
        .top_p = top_p,
        .min_p = min_p,
    };
    return tl_sample(out, sampler, logits, &sampling, NULL, random, error);
}
