// Keeps compiled guides by their source and settings.
#include "decode/guide_cache.h"

#include <string.h>

#include "decode/guide_options.h"

static void release(kept_guide *entry) {
    json_decref(entry->key);
    tl_guide_free(entry->guide);
    *entry = (kept_guide){0};
}

// Takes over `key`.
static tl_status replace(kept_guide *entry, json_t *key, const tl_model *model,
                         const tl_options *options, tl_error *error) {
    tl_guide *guide = NULL;
    const tl_status status =
        tl_guide_from_options(&guide, model->tokenizer, options, model->generation.end_tokens,
                              model->generation.end_token_count, error);
    if (status != TL_OK) {
        json_decref(key);
        return status;
    }
    release(entry);
    *entry = (kept_guide){key, guide};
    return TL_OK;
}

tl_status guide_cache_get(const tl_guide **out, guide_cache *self, const tl_model *model,
                          const tl_options *options, tl_error *error) {
    json_t *key = guide_options_key(options);
    if (!key) {
        return FAIL_MEMORY(error);
    }
    size_t place = 0;
    while (place < KEPT_GUIDES && !json_equal(self->entries[place].key, key)) {
        place++;
    }
    if (place < KEPT_GUIDES) {
        json_decref(key);
    } else {
        TRY(replace(&self->entries[--place], key, model, options, error));
    }
    const kept_guide used = self->entries[place];
    memmove(self->entries + 1, self->entries, place * sizeof used);
    self->entries[0] = used;
    *out = used.guide;
    return TL_OK;
}

void guide_cache_clear(guide_cache *self) {
    for (size_t i = 0; i < KEPT_GUIDES; i++) {
        release(&self->entries[i]);
    }
}
