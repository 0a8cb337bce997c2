// From the watermark's options to its settings.
#include <stdlib.h>

#include "decode/options.h"

bool tl_watermark_from_options(tl_watermark *out, const tl_options *options) {
    *out = (tl_watermark)TL_WATERMARK_DEFAULTS;
    const char *key = option_text(options, "watermark_key", NULL);
    out->key = key ? strtoull(key, NULL, 10) : out->key;
    out->gamma = option_number(options, "watermark_gamma", out->gamma);
    out->delta = option_number(options, "watermark_delta", out->delta);
    out->after_filters = option_is(options, "watermark_place", "after_filters");
    return key || option_given(options, "watermark_gamma") ||
           option_given(options, "watermark_delta") || option_given(options, "watermark_place");
}
