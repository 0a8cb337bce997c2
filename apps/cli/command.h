// What a command is: a row of text and flags, and a function.
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "tokenloom/tokenloom.h"

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2 };

typedef struct arguments arguments;

// A flag of one command, beside those that come from the options table.
typedef struct flag {
    const char *name;   // without the leading dashes
    const char *value;  // as help calls it, such as "FILE"; NULL if it takes none
    const char *help;
} flag;

typedef struct command {
    const char *name;
    const char *operands;  // "MODEL [PROMPT]"; those in brackets may be left out
    int most_operands;
    const char *summary;
    const char *description;
    const char *example;
    const flag *flags;                   // up to one without a name
    unsigned scopes;                     // the options that apply, as TL_SCOPE_* bits
    const char *group;                   // NULL, or a group of options that apply too
    int (*run)(const arguments *given);  // gives the exit status
    // In place of `run`: a table that ends with NULL. Their names start with this one and a space.
    const struct command *const *subcommands;
    const char *left_out;  // in place of `run`: what this build lacks for the command
} command;

extern const command RUN_COMMAND;
extern const command CHAT_COMMAND;
extern const command BATCH_COMMAND;
extern const command SERVE_COMMAND;
extern const command TOKENIZE_COMMAND;
extern const command VALIDATE_COMMAND;
extern const command TEMPLATE_COMMAND;
extern const command GUIDE_COMMAND;
extern const command DETECT_COMMAND;
extern const command BENCH_COMMAND;
extern const command INSPECT_COMMAND;
extern const command CONVERT_COMMAND;
extern const command PERPLEXITY_COMMAND;
extern const command PULL_COMMAND;
extern const command TRAIN_COMMAND;
extern const command DATA_COMMAND;
extern const command MANUAL_COMMAND;
extern const command COMPLETION_COMMAND;

// All of them, then NULL.
extern const command *const COMMANDS[];

#endif
