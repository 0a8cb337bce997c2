// From the watermark's options to its settings.
#include <stdlib.h>

#include "decode/options.h"

tl_status tl_watermark_from_options(tl_watermark *out, bool *given, const tl_options *options,
                                    tl_error *error) {
    TRY(CHECK_SIZE(out, tl_watermark, error));
    *out = (tl_watermark)TL_WATERMARK_DEFAULTS;
    const char *key = option_text(options, "watermark_key", NULL);
    out->key = key ? strtoull(key, NULL, 10) : out->key;
    out->gamma = option_number(options, "watermark_gamma", out->gamma);
    out->delta = option_number(options, "watermark_delta", out->delta);
    out->after_filters = option_is(options, "watermark_place", "after_filters");
    if (given) {
        *given = key || option_given(options, "watermark_gamma") ||
                 option_given(options, "watermark_delta") ||
                 option_given(options, "watermark_place");
    }
    return TL_OK;
}
