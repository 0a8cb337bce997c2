// The prompt of a command: its second operand, --prompt-file or stdin.
#ifndef CLI_PROMPT_H
#define CLI_PROMPT_H

#include "arguments.h"

// Gives an exit status, and on success UTF-8 text that the caller frees.
int prompt_read(char **text, const arguments *given);

#endif
