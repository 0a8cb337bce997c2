// GBNF grammars as terms. docs/patterns.md gives the syntax.
#ifndef GUIDE_GRAMMAR_GRAMMAR_H
#define GUIDE_GRAMMAR_GRAMMAR_H

#include "guide/term/term.h"

// Gives the term of the rule `root`, and becomes the pool's owner. Fails with TL_ERR_FORMAT,
// TL_ERR_UNSUPPORTED or TL_ERR_LIMIT, and with TL_ERR_ARGUMENT if the grammar has no text.
// Messages start with `name`, and the line and column where there is one.
tl_status grammar_compile(term *out, terms *pool, const char *text, size_t size, const char *name,
                          tl_error *error);

#endif
