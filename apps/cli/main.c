// The tokenloom command: finds the subcommand and runs it.
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "arguments.h"
#include "console.h"
#include "help.h"

const command *const COMMANDS[] = {
    &RUN_COMMAND,
    &CHAT_COMMAND,
    &BATCH_COMMAND,
    &SERVE_COMMAND,
    &TOKENIZE_COMMAND,
    &TEMPLATE_COMMAND,
    &GUIDE_COMMAND,
    &VALIDATE_COMMAND,
    &DETECT_COMMAND,
    &BENCH_COMMAND,
    &INSPECT_COMMAND,
    &CONVERT_COMMAND,
    &PERPLEXITY_COMMAND,
    &PULL_COMMAND,
    &TRAIN_COMMAND,
    &DATA_COMMAND,
    &MANUAL_COMMAND,
    &COMPLETION_COMMAND,
    NULL,
};

enum { COMMAND_COUNT = sizeof COMMANDS / sizeof COMMANDS[0] - 1 };

// NULL, after saying so, if there is none of that name.
static const command *find_command(const char *name) {
    const char *names[COMMAND_COUNT + 3] = {"help", "--help", "--version"};
    for (size_t i = 0; i < COMMAND_COUNT; i++) {
        if (strcmp(name, COMMANDS[i]->name) == 0) {
            return COMMANDS[i];
        }
        names[i + 3] = COMMANDS[i]->name;
    }
    const char *nearest = tl_nearest_name(name, names, COMMAND_COUNT + 3);
    if (nearest) {
        note("unknown command \"%s\"; did you mean %s?", name, nearest);
    } else {
        note("unknown command \"%s\"; see tokenloom --help", name);
    }
    return NULL;
}

static int run_command(const command *chosen, int count, char **words) {
    arguments given;
    int status = arguments_parse(&given, chosen, count, words);
    if (status == EXIT_DONE && given.wants_help) {
        help_print_command(chosen);
    } else if (status == EXIT_DONE) {
        status = chosen->run(&given);
    }
    arguments_free(&given);
    return status;
}

static bool asks_for_help(const char *word) {
    return strcmp(word, "help") == 0 || is_help_flag(word);
}

// `words` follow the name of `group`.
static int dispatch_within(const command *group, bool help, int count, char **words) {
    if (count == 0 || asks_for_help(words[0])) {
        const bool asked = help || count > 0;
        help_print_group(asked ? stdout : stderr, group);
        return asked ? EXIT_DONE : EXIT_USAGE;
    }
    for (const command *const *each = group->subcommands; *each; each++) {
        if (strcmp(words[0], (*each)->name + strlen(group->name) + 1) != 0) {
            continue;
        }
        if (help) {
            help_print_command(*each);
        }
        return help ? EXIT_DONE : run_command(*each, count, words);
    }
    return USAGE_ERROR("unknown command \"%s %.80s\"; see tokenloom %s --help", group->name,
                       words[0], group->name);
}

static int dispatch(int count, char **words) {
    if (count == 0) {
        help_print_overview(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(words[0], "--version") == 0) {
        printf("tokenloom %s\n", tl_version());
        return EXIT_DONE;
    }
    const bool help = asks_for_help(words[0]);
    if (help && (count == 1 || asks_for_help(words[1]))) {
        help_print_overview(stdout);
        return EXIT_DONE;
    }
    const command *chosen = find_command(words[help ? 1 : 0]);
    if (!chosen) {
        return EXIT_USAGE;
    }
    if (chosen->left_out) {
        return USAGE_ERROR("%s: this build leaves out %s", chosen->name, chosen->left_out);
    }
    if (chosen->subcommands) {
        return dispatch_within(chosen, help, count - 1 - help, words + 1 + help);
    }
    if (help) {
        help_print_command(chosen);
        return EXIT_DONE;
    }
    return run_command(chosen, count, words);
}

int main(int argc, char **argv) {
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);  // a limit on a file's size is then an error like a full disk
    const int status = dispatch(argc - 1, argv + 1);
    const int written = output_finish();
    interrupt_release();
    return status != EXIT_DONE ? status : written;
}
