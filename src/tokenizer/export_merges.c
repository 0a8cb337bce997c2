// Converts between the two forms of BPE: a list of pairs, and a rank for each token.
//
// Wherever a token is made, the merges within it are those that its piece goes through alone. So
// only one pair ever makes it, and the list of those pairs in the order of ranks merges the same.
#include <stdlib.h>
#include <string.h>

#include "tokenizer/bpe_merge.h"
#include "tokenizer/characters.h"
#include "tokenizer/export.h"

typedef struct ranked_pair {
    int32_t rank;
    uint32_t size;  // of the result
    tl_token result;
    tl_token left;
    tl_token right;
} ranked_pair;

static fragment piece_of(const exporter *self, tl_token token) {
    fragment piece = {0};
    piece.data = vocabulary_piece(self->tokens, token, &piece.size);
    return piece;
}

// Leaves `size` 0 if no merge makes the token. `model` has ranks.
static tl_status find_pair(exporter *self, const bpe_model *model, tl_token token,
                           ranked_pair *out) {
    const fragment piece = piece_of(self, token);
    size_t cut = 0;
    *out = (ranked_pair){.rank = model->ranks[token], .result = token};
    if (piece.size > 1 && !bpe_last_cut(&cut, model, self->tokens, &self->scratch, piece)) {
        return FAIL_MEMORY(self->error);
    }
    if (cut == 0) {
        return TL_OK;
    }
    out->size = (uint32_t)piece.size;
    out->left = vocabulary_find(self->tokens, piece.data, cut);
    out->right = vocabulary_find(self->tokens, piece.data + cut, piece.size - cut);
    if (out->left == NO_TOKEN || out->right == NO_TOKEN) {
        return FAIL_INEXPRESSIBLE(self->error, "token %d is made of a part that is no token",
                                  token);
    }
    return TL_OK;
}

static int compare_pairs(const void *left, const void *right) {
    const ranked_pair *a = left;
    const ranked_pair *b = right;
    if (a->rank != b->rank) {
        return a->rank < b->rank ? -1 : 1;
    }
    return a->size != b->size ? (int)b->size - (int)a->size : a->result - b->result;
}

// Of equal ranks the leftmost merges first, which a list cannot say. But Llama's runs of spaces
// have them, and in a run of one character the leftmost is also the longest.
static bool are_runs(fragment longer, fragment shorter) {
    int32_t code = 0;
    const size_t step = character_first(longer.data, longer.size, &code);
    return memcmp(longer.data, longer.data + step, longer.size - step) == 0 &&
           memcmp(longer.data, shorter.data, shorter.size) == 0;
}

static tl_status push_pair(exporter *self, token_list *pairs, tl_token left, tl_token right) {
    TRY(token_list_push(pairs, left, self->error));
    return token_list_push(pairs, right, self->error);
}

bool export_can_be_merged(const exporter *self, tl_token token) {
    const fragment piece = piece_of(self, token);
    return self->tokens->entries[token].flags & TOKEN_INDEXED &&
           (!self->added[token].item ||
            memmem(piece.data, piece.size, SPACE_MARK, strlen(SPACE_MARK)));
}

// `found` has room for a pair for each token.
static tl_status list_by_ranks(exporter *self, ranked_pair *found, token_list *pairs) {
    size_t count = 0;
    for (tl_token token = 0; (size_t)token < self->tokens->size; token++) {
        if (export_can_be_merged(self, token)) {
            TRY(find_pair(self, &self->tokenizer->model, token, &found[count]));
            count += found[count].size > 0;
        }
    }
    qsort(found, count, sizeof *found, compare_pairs);
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && found[i - 1].rank == found[i].rank &&
            !are_runs(piece_of(self, found[i - 1].result), piece_of(self, found[i].result))) {
            return FAIL_INEXPRESSIBLE(self->error,
                                      "tokens %d and %d have the same score, and merges cannot tie",
                                      found[i - 1].result, found[i].result);
        }
        TRY(push_pair(self, pairs, found[i].left, found[i].right));
    }
    return TL_OK;
}

tl_status export_merges(exporter *self, token_list *pairs) {
    const bpe_model *model = &self->tokenizer->model;
    if (!model->ranks) {
        return merges_list(&model->merges, pairs, self->error);
    }
    ranked_pair *found = calloc(self->tokens->size, sizeof *found);
    const tl_status status = found ? list_by_ranks(self, found, pairs) : FAIL_MEMORY(self->error);
    free(found);
    return status;
}

tl_status export_ranks(exporter *self, int32_t *ranks) {
    bpe_model by_ranks = self->tokenizer->model;
    const merge_table *merges = &by_ranks.merges;
    by_ranks.ranks = ranks;
    by_ranks.late_fallback = true;
    for (size_t token = 0; token < self->tokens->size; token++) {
        ranks[token] = NO_RANK;
    }
    for (size_t rank = merges->count; rank-- > 0;) {
        ranks[merges->results[rank]] = (int32_t)rank;
    }
    for (tl_token token = 0; (size_t)token < self->tokens->size; token++) {
        ranked_pair pair = {0};
        TRY(export_can_be_merged(self, token) ? find_pair(self, &by_ranks, token, &pair) : TL_OK);
        if (pair.size > 0 && merges_rank(merges, pair.left, pair.right) < 0) {
            return FAIL_INEXPRESSIBLE(self->error,
                                      "scores would make token %d where the merges do not", token);
        }
    }
    return TL_OK;
}

bool export_is_ranked(const exporter *self, tl_token token) {
    const token_entry *entry = &self->tokens->entries[token];
    return entry->flags & TOKEN_INDEXED && entry->text_size > 0 && !self->added[token].item;
}

static tl_status check_order(exporter *self, const token_list *pairs) {
    const merge_table *merges = &self->tokenizer->model.merges;
    tl_token latest = 0;
    for (size_t i = 0; i < pairs->count; i += 2) {
        const tl_token result =
            merges->results[merges_rank(merges, pairs->items[i], pairs->items[i + 1])];
        if (result < latest) {
            return FAIL_INEXPRESSIBLE(
                self->error, "token %d is merged before token %d, but an id is also a rank", latest,
                result);
        }
        latest = result;
    }
    return TL_OK;
}

// tiktoken takes a word that is a token whole, and merges any two parts that spell one.
static tl_status check_pairs(exporter *self, const bpe_model *by_ids) {
    const bpe_model *model = &self->tokenizer->model;
    for (tl_token token = 0; (size_t)token < self->tokens->size; token++) {
        if (!export_is_ranked(self, token) || piece_of(self, token).size == 1) {
            continue;
        }
        ranked_pair pair;
        TRY(find_pair(self, by_ids, token, &pair));
        if (pair.size > 0 ? merges_rank(&model->merges, pair.left, pair.right) < 0
                          : !model->ignore_merges) {
            return FAIL_INEXPRESSIBLE(self->error,
                                      "ranks would make token %d where the merges do not", token);
        }
    }
    return TL_OK;
}

static tl_status check_merges(exporter *self, bpe_model *by_ids, token_list *pairs) {
    for (tl_token token = 0; (size_t)token < self->tokens->size; token++) {
        by_ids->ranks[token] = export_is_ranked(self, token) ? token : NO_RANK;
    }
    TRY(merges_list(&by_ids->merges, pairs, self->error));
    TRY(check_order(self, pairs));
    return check_pairs(self, by_ids);
}

tl_status export_check_ranks(exporter *self) {
    bpe_model by_ids = self->tokenizer->model;
    if (by_ids.ranks) {  // a byte-level model has them only from a rank file
        return TL_OK;
    }
    token_list pairs = {0};
    by_ids.late_fallback = true;
    by_ids.ranks = calloc(self->tokens->size, sizeof *by_ids.ranks);
    const tl_status status =
        by_ids.ranks ? check_merges(self, &by_ids, &pairs) : FAIL_MEMORY(self->error);
    free(by_ids.ranks);
    free(pairs.items);
    return status;
}
