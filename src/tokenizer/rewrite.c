// Appends to a stage's output.
#include "tokenizer/rewrite.h"

#include <string.h>
#include <utf8proc.h>

static tl_status append(rewrite *job, const char *bytes, size_t size) {
    stage_output *out = job->out;
    const size_t total = out->text.size + size;
    if (total > MAX_TEXT_BYTES) {
        return FAIL(job->error, TL_ERR_LIMIT, "the normalized text is past the limit of 1 GiB");
    }
    job->changed = true;
    if (job->text.origins && !RESERVE(out->origins, out->capacity, total + 1)) {
        return FAIL_MEMORY(job->error);
    }
    return buffer_append(&out->text, bytes, size) ? TL_OK : FAIL_MEMORY(job->error);
}

tl_status rewrite_keep(rewrite *job, size_t end) {
    const fragment kept = fragment_part(job->text, job->done, end);
    const size_t at = job->out->text.size;
    TRY(append(job, kept.data, kept.size));
    if (kept.origins) {
        memcpy(job->out->origins + at, kept.origins, kept.size * sizeof *kept.origins);
    }
    job->done = end;
    return TL_OK;
}

tl_status rewrite_put(rewrite *job, const char *bytes, size_t size, size_t source) {
    const size_t at = job->out->text.size;
    TRY(append(job, bytes, size));
    for (size_t i = 0; job->text.origins && i < size; i++) {
        job->out->origins[at + i] = job->text.origins[source];
    }
    return TL_OK;
}

tl_status rewrite_put_character(rewrite *job, int32_t code, size_t source) {
    uint8_t bytes[4];
    const size_t size = (size_t)utf8proc_encode_char(code, bytes);
    return rewrite_put(job, (const char *)bytes, size, source);
}
