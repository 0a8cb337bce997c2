// The text of --help, and the walks that the manual and completion share with it.
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include <stdio.h>

#include "command.h"

extern const char MODEL_HELP[];

// `option` is NULL for a command's own flag.
typedef void flag_visitor(void *user, const flag *entry, const tl_option_info *option);

// A command's own flags and then its options; with no command, every option.
void help_visit_flags(const command *chosen, flag_visitor *visit, void *user);

// Each one that can be run, subcommands included.
void help_visit_commands(void (*visit)(const command *chosen));

void help_print_overview(FILE *stream);
void help_print_group(FILE *stream, const command *group);

// To stdout.
void help_print_command(const command *chosen);

#endif
