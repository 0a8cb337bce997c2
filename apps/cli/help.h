// The text of --help.
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include <stdio.h>

#include "command.h"

void help_print_overview(FILE *stream);
void help_print_group(FILE *stream, const command *group);

// To stdout.
void help_print_command(const command *chosen);

#endif
