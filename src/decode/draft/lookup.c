// Prompt lookup (Yang et al. 2023, arXiv 2304.04487).
#include "decode/draft/lookup.h"

#include "base/sizes.h"
#include "tokenloom/draft.h"

enum { MAX_REFUSALS = 16 };

lookup_match lookup_find(const tl_token *keys, size_t count, size_t longest, lookup_filter *filter,
                         void *context) {
    lookup_match best = {0};
    int refusals = 0;
    for (size_t next = count; next-- > 1 && best.length < longest && refusals < MAX_REFUSALS;) {
        size_t length = 0;
        while (length < MIN(next, longest) && keys[next - 1 - length] == keys[count - 1 - length]) {
            length++;
        }
        if (length <= best.length) {
            continue;
        }
        if (!filter || filter(context, next)) {
            best = (lookup_match){length, next};
        } else {
            refusals++;
        }
    }
    return best;
}

void tl_draft_from_lookup(tl_token *draft, size_t *count, const tl_token *tokens,
                          size_t token_count, size_t longest_match, bool cycle) {
    const lookup_match match = lookup_find(tokens, token_count, longest_match, NULL, NULL);
    const size_t following = token_count - match.next;
    if (match.length == 0 || !cycle) {
        *count = match.length == 0 ? 0 : MIN(*count, following);
    }
    for (size_t i = 0; i < *count; i++) {
        draft[i] = tokens[match.next + i % following];
    }
}
