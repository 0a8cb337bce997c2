// Makes the structs that calls take, so that JavaScript knows no layout but that of tl_error.
#include <stdlib.h>

#include "tokenloom/tokenloom.h"

_Static_assert(offsetof(tl_error, message) == 4 && sizeof(tl_error) == 1028, "see runtime.js");

// The caller frees `*out` with tl_free.
tl_status bridge_sampling_new(tl_sampling **out, const tl_options *options, tl_error *error);

tl_status bridge_sampling_new(tl_sampling **out, const tl_options *options, tl_error *error) {
    struct {
        tl_sampling sampling;
        double mu;
    } *made = malloc(sizeof *made);
    if (!made) {
        *error = (tl_error){TL_ERR_MEMORY, "out of memory"};
        return error->status;
    }
    made->sampling.size = sizeof made->sampling;
    const tl_status status = tl_sampling_from_options(&made->sampling, &made->mu, options, error);
    if (status != TL_OK) {
        free(made);
        return status;
    }
    *out = &made->sampling;
    return TL_OK;
}
