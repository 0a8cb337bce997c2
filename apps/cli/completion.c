// tokenloom completion: a shell's completion script, from the commands' rows and the options table.
#include <string.h>

#include "arguments.h"
#include "console.h"
#include "help.h"

// The words that an option takes, with spaces between. NAME:N stands for many, and is left out.
static void print_words(const tl_option_info *option) {
    for (const char *word = option->accepts; *word; word += strspn(word, ", ")) {
        const int size = (int)strcspn(word, ",");
        printf("%s%.*s", word > option->accepts ? " " : "", word[size - 1] == 'N' ? 0 : size, word);
        word += size;
    }
}

static bool takes_words(const tl_option_info *option) {
    return option && option->type == TL_OPTION_WORD;
}

static void print_names(const command *const *commands) {
    for (; *commands; commands++) {
        const char *space = strchr((*commands)->name, ' ');
        printf(" %s", space ? space + 1 : (*commands)->name);
    }
}

static void bash_flag(void *user, const flag *entry, const tl_option_info *option) {
    (void)user, (void)option;
    printf(" --%s", entry->name);
}

static void bash_command(const command *chosen) {
    printf("        '%s '*) words='", chosen->name);
    help_visit_flags(chosen, bash_flag, NULL);
    puts("' ;;");
}

static void bash_values(void *user, const flag *entry, const tl_option_info *option) {
    (void)user;
    if (takes_words(option)) {
        printf("        *' --%s ') words='", entry->name);
        print_words(option);
        puts("' ;;");
    }
}

// Where it offers nothing, the shell completes the names of files.
static void print_bash(void) {
    puts("_tokenloom() {\n    local words='' typed=${COMP_WORDS[COMP_CWORD]}");
    puts("    local before=\"${COMP_WORDS[*]:1:$((COMP_CWORD - 1))} \"");
    puts("    if [[ $typed == -* ]]; then\n        case $before in");
    help_visit_commands(bash_command);
    printf("        esac\n    else\n        case $before in\n        ' ' | 'help ') words='");
    print_names(COMMANDS);
    puts("' ;;");
    for (const command *const *each = COMMANDS; *each; each++) {
        if ((*each)->subcommands) {
            printf("        '%s ') words='", (*each)->name);
            print_names((*each)->subcommands);
            puts("' ;;");
        }
    }
    help_visit_flags(NULL, bash_values, NULL);
    puts("        esac\n    fi\n    # shellcheck disable=SC2207");
    puts("    COMPREPLY=($(compgen -W \"$words\" -- \"$typed\"))\n}");
    puts("complete -o default -F _tokenloom tokenloom");
}

static void print_zsh(void) {
    puts("autoload -U +X bashcompinit && bashcompinit");
    print_bash();
}

// The first sentence, quoted.
static void fish_describe(const char *text) {
    const char *end = strstr(text, ". ");
    fputs(" -d '", stdout);
    for (const char *letter = text; *letter && letter != end; letter++) {
        printf("%s%c", strchr("'\\", *letter) ? "\\" : "", *letter);
    }
    puts("'");
}

static void fish_flag(void *user, const flag *entry, const tl_option_info *option) {
    printf("complete -c tokenloom -n '__tokenloom_after \"%s *\"' -l %s%s", *(const char **)user,
           entry->name, entry->value ? " -r" : "");
    if (takes_words(option)) {
        fputs(" -f -a '", stdout);
        print_words(option);
        putchar('\'');
    }
    fish_describe(entry->help);
}

static void fish_command(const command *chosen) {
    const char *name = chosen->name;
    help_visit_flags(chosen, fish_flag, &name);
}

static void fish_names(const command *const *commands, const char *group) {
    for (; *commands; commands++) {
        const char *name = (*commands)->name + (*group ? strlen(group) + 1 : 0);
        printf("complete -c tokenloom -n '__tokenloom_after \"%s \"' -f -a %s", group, name);
        fish_describe((*commands)->summary);
    }
}

static void print_fish(void) {
    puts("function __tokenloom_after\n    set -l words (commandline -opc)");
    puts("    string match -q -- $argv[1] \"$words[2..] \"\nend");
    fish_names(COMMANDS, "");
    for (const command *const *each = COMMANDS; *each; each++) {
        if ((*each)->subcommands) {
            fish_names((*each)->subcommands, (*each)->name);
        }
    }
    help_visit_commands(fish_command);
}

static int run(const arguments *given) {
    static const struct {
        const char *name;
        void (*print)(void);
    } SHELLS[] = {{"bash", print_bash}, {"zsh", print_zsh}, {"fish", print_fish}};
    for (size_t i = 0; i < sizeof SHELLS / sizeof *SHELLS; i++) {
        if (strcmp(given->operands[0], SHELLS[i].name) == 0) {
            SHELLS[i].print();
            return EXIT_DONE;
        }
    }
    return USAGE_ERROR("expected bash, zsh or fish; got %.80s", given->operands[0]);
}

const command COMPLETION_COMMAND = {
    .name = "completion",
    .operands = "SHELL",
    .most_operands = 1,
    .summary = "Print a shell's completion script",
    .description =
        "Prints the script that completes commands, flags and their words in bash, zsh or fish. "
        "make install installs those for bash and fish; in zsh, source it after compinit.",
    .example = "tokenloom completion bash > tokenloom.bash && source tokenloom.bash",
    .run = run,
};
