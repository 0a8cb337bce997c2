// Keeps compiled guides by their source and settings.
#include "decode/guide_cache.h"

#include <string.h>

#include "decode/guide_options.h"
#include "guide/guide.h"

static void release(kept_guide *entry) {
    json_decref(entry->key);
    tl_guide_free(entry->guide);
    *entry = (kept_guide){0};
}

void guide_cache_start(guide_cache *self) {
    *self = (guide_cache){0};
    lock_start(&self->lock);
}

static void move_to_front(guide_cache *self, size_t place, kept_guide entry) {
    memmove(self->entries + 1, self->entries, place * sizeof entry);
    self->entries[0] = entry;
}

static size_t place_of(const guide_cache *self, const json_t *key) {
    size_t place = 0;
    while (place < KEPT_GUIDES && !json_equal(self->entries[place].key, key)) {
        place++;
    }
    return place;
}

static tl_guide *find(guide_cache *self, const json_t *key) {
    tl_guide *found = NULL;
    lock_take(&self->lock);
    const size_t place = place_of(self, key);
    if (place < KEPT_GUIDES && !guide_is_worn(self->entries[place].guide)) {
        move_to_front(self, place, self->entries[place]);
        found = guide_hold(self->entries[0].guide);
    }
    lock_release(&self->lock);
    return found;
}

// Takes over `key`. Another thread may have compiled the same guide meanwhile.
static void keep(guide_cache *self, json_t *key, const tl_guide *guide) {
    lock_take(&self->lock);
    const size_t found = place_of(self, key);
    const size_t place = found < KEPT_GUIDES ? found : KEPT_GUIDES - 1;
    kept_guide replaced = self->entries[place];
    move_to_front(self, place, (kept_guide){key, guide_hold(guide)});
    lock_release(&self->lock);
    release(&replaced);
}

tl_status guide_cache_get(tl_guide **out, guide_cache *self, const tl_model *model,
                          const tl_options *options, tl_error *error) {
    json_t *key = guide_options_key(options);
    if (!key) {
        return FAIL_MEMORY(error);
    }
    tl_status status = TL_OK;
    *out = find(self, key);
    if (!*out) {
        status = tl_guide_from_options(out, model->tokenizer, options, model->generation.end_tokens,
                                       model->generation.end_token_count, error);
        if (status == TL_OK) {
            keep(self, key, *out);
            return TL_OK;
        }
    }
    json_decref(key);
    return status;
}

void guide_cache_end(guide_cache *self) {
    for (size_t i = 0; i < KEPT_GUIDES; i++) {
        release(&self->entries[i]);
    }
    lock_end(&self->lock);
}
