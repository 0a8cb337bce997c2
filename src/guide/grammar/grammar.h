// GBNF grammars as terms.
#ifndef GUIDE_GRAMMAR_GRAMMAR_H
#define GUIDE_GRAMMAR_GRAMMAR_H

#include "guide/term/term.h"

// Gives the term of the rule `root`, or TERM_NOTHING if it has no finite text, and may become the
// pool's owner. Fails with TL_ERR_FORMAT or TL_ERR_UNSUPPORTED; messages start "NAME:LINE:COLUMN:
// ".
tl_status grammar_compile(term *out, terms *pool, const char *text, size_t size, const char *name,
                          tl_error *error);

#endif
