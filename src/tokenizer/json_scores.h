// The scores of a tokenizer.json, to the last bit as `tokenizers` has them.
#ifndef TOKENIZER_JSON_SCORES_H
#define TOKENIZER_JSON_SCORES_H

// `tokenizers` reads a number by rounding its digits to a double and dividing by a power of ten,
// which may miss by one bit. That bit settles ties between the same pieces in different orders.
double score_as_tokenizers_reads(double score);

#endif
