// Gathers a prompt. An argument is taken as it is; a file or a pipe loses what editors add.
#include "prompt.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "console.h"
#include "input.h"

static void drop_last_newline(char *text) {
    const size_t size = strlen(text);
    if (size > 0 && text[size - 1] == '\n') {
        text[size - 1] = '\0';
    }
}

static int join(char **text, const char *argument, const char *path) {
    char *rest = NULL;
    if (path) {
        if (input_read_prose(&rest, path) != EXIT_DONE) {
            return EXIT_FAILED;
        }
        drop_last_newline(rest);
    }
    const char *gap = *argument && rest && *rest ? "\n\n" : "";
    const bool joined = asprintf(text, "%s%s%s", argument, gap, rest ? rest : "") >= 0;
    free(rest);
    return joined ? EXIT_DONE : FAILURE("out of memory");
}

int prompt_read(char **text, const arguments *given) {
    const char *argument = given->operands[1];
    const char *path = flag_text(given, "prompt-file");
    if (argument && path) {
        return USAGE_ERROR("give the prompt as an argument or with --prompt-file, not both");
    }
    if (!path && input_is_piped()) {
        path = "-";
    }
    if (!argument && !path) {
        return USAGE_ERROR("give a prompt: as an argument, with --prompt-file, or through a pipe");
    }
    if (argument && input_check(argument, strlen(argument), "the prompt") != EXIT_DONE) {
        return EXIT_FAILED;
    }
    return join(text, argument ? argument : "", path);
}
