// A command line, checked against a command's own flags and the options table.
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include "command.h"

enum { MAX_OPERANDS = 2, MAX_FLAG_NAME = 48 };

typedef struct known_flag {
    char name[MAX_FLAG_NAME];
    bool applies;  // the others are known only so that they can be refused by name
    int has_value;
    const tl_option_info *option;  // NULL for a command's own flag
    const char *text;              // the last value given, or NULL
} known_flag;

struct arguments {
    const command *command;
    const char *operands[MAX_OPERANDS];  // NULL where left out
    int operand_count;
    tl_options *options;  // without those of the hub, which the command applies itself
    bool wants_help;
    known_flag *flags;
    size_t flag_count;
};

// `words` starts with the command's name. Says what is wrong and gives an exit status; the caller
// frees `out` either way.
int arguments_parse(arguments *out, const command *chosen, int count, char **words);
void arguments_free(arguments *self);

// The last value of a flag ("true" for one that takes none), or NULL if it was not given.
const char *flag_text(const arguments *self, const char *name);

// Reads a flag into `*value`, which holds its default. Gives an exit status.
int flag_integer(const arguments *self, const char *name, int minimum, int maximum, int *value);
int flag_number(const arguments *self, const char *name, double minimum, double maximum,
                double *value);

// The same for a command's own --seed, whose default is 0.
int flag_seed(const arguments *self, uint64_t *seed);

// The flag that sets an option: its name with dashes.
void flag_name_of(char name[MAX_FLAG_NAME], const tl_option_info *option);

bool option_applies(const tl_option_info *option, const command *chosen);

bool is_help_flag(const char *word);

#endif
