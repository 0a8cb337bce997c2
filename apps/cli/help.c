// Builds help from the commands' rows and the options table.
#include "help.h"

#include <string.h>

#include "arguments.h"

enum { LINE_WIDTH = 80, HELP_COLUMN = 26 };

const char MODEL_HELP[] =
    "MODEL is a GGUF file, a Hugging Face folder, or a hub name: owner/name, or owner/name:Q4_0 "
    "for a GGUF repository.";

static const char *const VALUE_NAMES[] = {
    [TL_OPTION_BOOLEAN] = NULL,     [TL_OPTION_INTEGER] = "N",      [TL_OPTION_NUMBER] = "X",
    [TL_OPTION_PATH] = "PATH",      [TL_OPTION_WORD] = "WORD",      [TL_OPTION_TEXT] = "TEXT",
    [TL_OPTION_TEXT_LIST] = "TEXT", [TL_OPTION_TOKEN_MAP] = "ID=X", [TL_OPTION_OBJECT] = "JSON",
    [TL_OPTION_SCHEMA] = "JSON",    [TL_OPTION_TOKEN_LIST] = "IDS", [TL_OPTION_JSON] = "JSON",
    [TL_OPTION_KEY] = "N",
};

// The cursor stands at `indent`, and so will each further line.
static void print_wrapped(FILE *stream, const char *text, int indent) {
    int column = indent;
    while (*text) {
        const int size = (int)strcspn(text, " ");
        if (column > indent && column + 1 + size > LINE_WIDTH) {
            column = fprintf(stream, "\n%*s", indent, "") - 1;
        }
        column += fprintf(stream, "%s%.*s", column > indent ? " " : "", size, text);
        text += (size_t)size + strspn(text + size, " ");
    }
    fputc('\n', stream);
}

static void visit_option(const tl_option_info *option, flag_visitor *visit, void *user) {
    char name[MAX_FLAG_NAME];
    flag_name_of(name, option);
    const char *words = option->type == TL_OPTION_WORD ? option->accepts : NULL;
    char help[1024];
    snprintf(help, sizeof help, "%s%s%s%s Default: %s.", option->help, words ? " One of: " : "",
             words ? words : "", words ? "." : "", option->default_text);
    visit(user, &(flag){name, VALUE_NAMES[option->type], help}, option);
}

void help_visit_flags(const command *chosen, flag_visitor *visit, void *user) {
    for (const flag *own = chosen ? chosen->flags : NULL; own && own->name; own++) {
        visit(user, own, NULL);
    }
    visit(user, &(flag){"help", NULL, "Show this text."}, NULL);
    for (size_t i = 0; tl_option_at(i); i++) {
        if (!chosen || option_applies(tl_option_at(i), chosen)) {
            visit_option(tl_option_at(i), visit, user);
        }
    }
}

void help_visit_commands(void (*visit)(const command *chosen)) {
    for (size_t i = 0; COMMANDS[i]; i++) {
        const command *const *each = COMMANDS[i]->subcommands;
        if (COMMANDS[i]->run) {
            visit(COMMANDS[i]);
        }
        while (each && *each) {
            visit(*each++);
        }
    }
}

// `user` is the group of the last option.
static void print_flag(void *user, const flag *entry, const tl_option_info *option) {
    const char **group = user;
    if (option && strcmp(option->group, *group) != 0) {
        *group = option->group;
        printf("\n%s:\n", *group);
    }
    char spelling[2 * MAX_FLAG_NAME];
    snprintf(spelling, sizeof spelling, "--%s %s", entry->name, entry->value ? entry->value : "");
    if (printf("  %-*s ", HELP_COLUMN - 3, spelling) > HELP_COLUMN) {
        printf("\n%*s", HELP_COLUMN, "");
    }
    print_wrapped(stdout, entry->help, HELP_COLUMN);
}

void help_print_command(const command *chosen) {
    printf("Usage: tokenloom %s %s%s[FLAGS]\n\n", chosen->name, chosen->operands,
           *chosen->operands ? " " : "");
    print_wrapped(stdout, chosen->description, 0);
    if (strstr(chosen->operands, "MODEL")) {
        putchar('\n');
        print_wrapped(stdout, MODEL_HELP, 0);
    }
    printf("\nExample:\n  %s\n\nFlags:\n", chosen->example);
    const char *group = "";
    help_visit_flags(chosen, print_flag, &group);
}

void help_print_group(FILE *stream, const command *group) {
    const char *example = group->subcommands[0]->example;
    fprintf(stream, "Usage: tokenloom %s COMMAND ...\n\n%s.\n\nCommands:\n", group->name,
            group->summary);
    for (const command *const *each = group->subcommands; *each; each++) {
        fprintf(stream, "  %-12s%s\n", (*each)->name + strlen(group->name) + 1, (*each)->summary);
    }
    fprintf(stream, "\nExample:\n  %s\n\n", example);
    fprintf(stream, "tokenloom %s COMMAND --help lists its flags.\n", group->name);
}

void help_print_overview(FILE *stream) {
    fputs("Usage: tokenloom COMMAND ...\n\nRuns open language models on this machine.\n\n", stream);
    fputs("Commands:\n", stream);
    for (size_t i = 0; COMMANDS[i]; i++) {
        fprintf(stream, "  %-12s%s\n", COMMANDS[i]->name, COMMANDS[i]->summary);
    }
    fprintf(stream, "\nExample:\n  %s\n\n", RUN_COMMAND.example);
    fputs("tokenloom COMMAND --help lists its flags; tokenloom --version prints the version.\n",
          stream);
}
