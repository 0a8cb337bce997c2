// tokenloom manual: the man page, from the commands' rows and the options table.
#include <string.h>

#include "arguments.h"
#include "help.h"

// As one line of roff, in which nothing is markup.
static void print_line(const char *text) {
    fputs("\\&", stdout);
    for (const char *letter = text; *letter; letter++) {
        const char *escaped = *letter == '\\'   ? "\\e"
                              : *letter == '-'  ? "\\-"
                              : *letter == '\'' ? "\\(aq"
                              : *letter == '^'  ? "\\(ha"
                                                : NULL;
        printf("%.*s", escaped ? (int)strlen(escaped) : 1, escaped ? escaped : letter);
    }
    putchar('\n');
}

static void print_flag(const flag *entry) {
    char spelling[2 * MAX_FLAG_NAME];
    snprintf(spelling, sizeof spelling, "--%s%s%s", entry->name, entry->value ? " " : "",
             entry->value ? entry->value : "");
    fputs(".TP\n.B ", stdout);
    print_line(spelling);
    print_line(entry->help);
}

// Options are described once, under OPTIONS, so a command only names them. `user` counts them.
static void print_in_command(void *user, const flag *entry, const tl_option_info *option) {
    int *named = user;
    if (option) {
        fputs((*named)++ == 0 ? ".PP\nOptions:\n\\-\\-\\c\n" : "\\-\\-\\c\n", stdout);
        print_line(entry->name);
    } else if (strcmp(entry->name, "help") != 0) {
        print_flag(entry);
    }
}

static void print_command(const command *chosen) {
    char usage[256];
    snprintf(usage, sizeof usage, "tokenloom %s%s%s", chosen->name, *chosen->operands ? " " : "",
             chosen->operands);
    fputs(".SS ", stdout);
    print_line(usage);
    print_line(chosen->description);
    puts(".PP\n.EX");
    print_line(chosen->example);
    puts(".EE");
    int named = 0;
    help_visit_flags(chosen, print_in_command, &named);
}

// `user` is the group of the last option.
static void print_in_options(void *user, const flag *entry, const tl_option_info *option) {
    const char **group = user;
    if (option && strcmp(option->group, *group) != 0) {
        *group = option->group;
        printf(".SS %s\n", *group);
    }
    print_flag(entry);
}

static int run(const arguments *given) {
    (void)given;
    printf(".TH TOKENLOOM 1 \"\" \"tokenloom %s\"\n.nh\n.ad l\n", tl_version());
    puts(".SH NAME\ntokenloom \\- run open language models, with control over each token");
    puts(".SH SYNOPSIS\n.B tokenloom\n.I COMMAND\n[OPERANDS] [FLAGS]\n.SH DESCRIPTION");
    print_line(MODEL_HELP);
    puts("Results go to standard output; notes, progress and errors to standard error.");
    puts(".SH COMMANDS");
    help_visit_commands(print_command);
    puts(".SH OPTIONS");
    const char *group = "";
    help_visit_flags(NULL, print_in_options, &group);
    puts(".SH EXIT STATUS\n0 when done, 1 for bad input or a failure, and 2 for wrong usage.");
    return EXIT_DONE;
}

const command MANUAL_COMMAND = {
    .name = "manual",
    .operands = "",
    .summary = "Print the man page",
    .description = "Prints the man page of every command and option, which make install installs.",
    .example = "tokenloom manual | man -l -",
    .run = run,
};
