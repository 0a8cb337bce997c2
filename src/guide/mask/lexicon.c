// Walks the whole vocabulary through JSON strings once, so that no guide has to.
#include "guide/mask/lexicon.h"

#include <stdlib.h>

#include "guide/term/characters.h"
#include "tokenizer/attachment.h"
#include "tokenizer/spelling.h"

term lexicon_string_body(terms *pool, size_t table) {
    return table == 0 ? term_any_json_spelling(pool) : term_any_character(pool, SPELLING_JSON);
}

static void lexicon_free(void *context) {
    lexicon *self = context;
    token_trie_free(&self->trie);
    arena_free(&self->store.memory);
    free(self);
}

static bool fill(lexicon *self) {
    const token_trie *trie = &self->trie;
    byte_bits_add(&self->spelt, SPELLING_LEAD);
    for (uint32_t child = trie->nodes[0].children; child < trie->nodes[1].children; child++) {
        if (trie->nodes[child].token != TRIE_NO_TOKEN) {
            byte_bits_add(&self->spelt, trie->bytes[child]);
        }
    }
    byte_bits quote = {{0}};
    byte_bits_add(&quote, '"');
    walker walk = {.pool = terms_new(&self->spelt), .trie = trie};
    for (size_t i = 0; walk.pool && i < STRING_TABLES; i++) {
        walk_loop(&walk, lexicon_string_body(walk.pool, i), &quote);
        self->strings[i] = table_pack(&self->store, &walk);
    }
    terms_free(walk.pool);
    walker_free(&walk);
    return self->strings[STRING_TABLES - 1] != NULL;
}

const lexicon *lexicon_of(const tl_tokenizer *tokenizer) {
    const lexicon *known = tokenizer_attached(tokenizer);
    lexicon *made = known ? NULL : calloc(1, sizeof *made);
    if (!made) {
        return known;
    }
    if (!token_trie_build(&made->trie, tokenizer) || !fill(made)) {
        lexicon_free(made);
        return NULL;
    }
    return tokenizer_attach(tokenizer, made, lexicon_free);
}
