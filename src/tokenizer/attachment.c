// The only part of a loaded tokenizer that guides change, and they do so once.
#include "tokenizer/attachment.h"

#include <stdatomic.h>

#include "tokenizer/pipeline.h"

const void *tokenizer_attached(const tl_tokenizer *tokenizer) {
    return atomic_load(&((tl_tokenizer *)tokenizer)->attached);
}

const void *tokenizer_attach(const tl_tokenizer *tokenizer, void *made, void (*free_made)(void *)) {
    tl_tokenizer *self = (tl_tokenizer *)tokenizer;
    void *earlier = NULL;
    if (!atomic_compare_exchange_strong(&self->attached, &earlier, made)) {
        free_made(made);
        return earlier;
    }
    self->free_attached = free_made;
    return made;
}
