// From the sampling options to their settings, for callers who choose tokens without an engine.
#include "decode/chooser.h"

tl_status tl_sampling_from_options(tl_sampling *out, double *mu, const tl_options *options,
                                   tl_error *error) {
    if (out->size != sizeof *out) {
        return FAIL(error, TL_ERR_ARGUMENT, "sampling: size must be sizeof(tl_sampling)");
    }
    TRY(chooser_check(options, error));
    chooser alone = {0};
    chooser_start_alone(&alone, options);
    *out = alone.sampling;
    *mu = alone.mu;
    out->mirostat_mu = out->mirostat_mu ? mu : NULL;
    return TL_OK;
}
