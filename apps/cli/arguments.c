// Parses a command line with getopt_long, whose table is built from the library's options.
#include "arguments.h"

#include <errno.h>
#include <float.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "console.h"
#include "input.h"

// What getopt_long gives for an operand, and for flag 0 of `arguments.flags`.
enum { OPERAND = 1, FIRST_FLAG = 256 };

void flag_name_of(char name[MAX_FLAG_NAME], const tl_option_info *option) {
    snprintf(name, MAX_FLAG_NAME, "%s", option->name);
    for (char *letter = strchr(name, '_'); letter; letter = strchr(letter, '_')) {
        *letter = '-';
    }
}

bool option_applies(const tl_option_info *option, const command *chosen) {
    if (option->scope & TL_SCOPE_SCHEDULER) {
        return (chosen->scopes & TL_SCOPE_REQUEST) != 0;
    }
    return (option->scope & chosen->scopes) != 0 ||
           (chosen->group && strcmp(option->group, chosen->group) == 0);
}

bool is_help_flag(const char *word) {
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

// Both count the flags that they list, and `out` may be NULL.
static size_t list_own_flags(known_flag *out, size_t count, const command *owner, bool applies) {
    for (const flag *own = owner->flags; own && own->name; own++, count++) {
        if (out) {
            snprintf(out[count].name, MAX_FLAG_NAME, "%s", own->name);
            out[count].applies = applies;
            out[count].has_value = own->value ? required_argument : no_argument;
        }
    }
    return count;
}

static size_t list_flags(known_flag *out, const command *chosen) {
    // Of several flags with one name, the first listed is the one that is found.
    size_t count = list_own_flags(out, 0, chosen, true);
    for (size_t i = 0; tl_option_at(i); i++, count++) {
        const tl_option_info *option = tl_option_at(i);
        if (out) {
            flag_name_of(out[count].name, option);
            out[count].applies = option_applies(option, chosen);
            out[count].has_value =
                option->type == TL_OPTION_BOOLEAN ? optional_argument : required_argument;
            out[count].option = option;
        }
    }
    for (size_t i = 0; COMMANDS[i]; i++) {
        count = COMMANDS[i] == chosen ? count : list_own_flags(out, count, COMMANDS[i], false);
    }
    return count;
}

static known_flag *find_flag(const arguments *self, const char *name) {
    for (size_t i = 0; i < self->flag_count; i++) {
        if (strcmp(name, self->flags[i].name) == 0) {
            return &self->flags[i];
        }
    }
    return NULL;
}

static int refuse_unknown(const arguments *self, const char *typed, const char *name) {
    const char **names = calloc(self->flag_count + 1, sizeof *names);
    if (!names) {
        return FAILURE("out of memory");
    }
    size_t count = 0;
    names[count++] = "help";
    for (size_t i = 0; i < self->flag_count; i++) {
        if (self->flags[i].applies) {
            names[count++] = self->flags[i].name;
        }
    }
    const char *nearest = tl_nearest_name(name, names, count);
    free(names);
    if (nearest) {
        return USAGE_ERROR("unknown flag %s; did you mean --%s?", typed, nearest);
    }
    return USAGE_ERROR(
        "unknown flag %s; see tokenloom %s --help, or put -- before text that "
        "starts with a dash",
        typed, self->command->name);
}

// getopt_long takes any unique prefix of a flag, which a later flag could make ambiguous.
static int check_spelling(const arguments *self, const char *word) {
    if (word[0] != '-' || strcmp(word, "-") == 0 || strcmp(word, "--") == 0) {
        return EXIT_DONE;
    }
    char typed[2 * MAX_FLAG_NAME];
    snprintf(typed, sizeof typed, "%s", word);
    typed[strcspn(typed, "=")] = '\0';
    const size_t dashes = strspn(typed, "-");
    const known_flag *known = dashes == 2 ? find_flag(self, typed + dashes) : NULL;
    if (!known) {
        return refuse_unknown(self, typed, typed + dashes);
    }
    if (!known->applies) {
        return USAGE_ERROR("%s does not apply to %s", typed, self->command->name);
    }
    return EXIT_DONE;
}

// The words before the first bracket or flag.
static int least_operands(const command *chosen) {
    int count = 0;
    for (const char *word = chosen->operands; *word && !strchr("[-", *word); count++) {
        word += strcspn(word, " ");
        word += *word == ' ';
    }
    return count;
}

static int take_operand(arguments *self, const char *word) {
    if (self->operand_count == self->command->most_operands) {
        return USAGE_ERROR("unexpected argument \"%.80s\": %s takes %s; quote text that has spaces",
                           word, self->command->name,
                           *self->command->operands ? self->command->operands : "none");
    }
    self->operands[self->operand_count++] = word;
    return EXIT_DONE;
}

static int set_option(arguments *self, const char *name, const char *text) {
    tl_error error;
    if (tl_options_set(self->options, name, text, &error) != TL_OK) {
        return USAGE_ERROR("%s", error.message);
    }
    return EXIT_DONE;
}

// The template is compiled here too, where its file's name is known and no model is loaded yet.
static int set_chat_template(arguments *self, const char *value) {
    const bool is_file = *value && !strstr(value, "{{") && !strstr(value, "{%");
    char *contents = NULL;
    if (is_file && input_read(&contents, value) != EXIT_DONE) {
        return EXIT_FAILED;
    }
    const char *text = is_file ? contents : value;
    tl_chat_template *chat = NULL;
    tl_error error;
    const tl_status compiled = tl_chat_template_from_text(
        &chat, text, strlen(text), is_file ? value : "--chat-template", NULL, &error);
    const int status =
        compiled == TL_OK ? set_option(self, "chat_template", text) : FAILURE("%s", error.message);
    tl_chat_template_free(chat);
    free(contents);
    return status;
}

static bool is_schema_text(const char *value) {
    value = input_after_bom(value);
    return value[strspn(value, " \t\r\n")] == '{' || strcmp(value, "true") == 0 ||
           strcmp(value, "false") == 0;
}

static int set_from_file(arguments *self, const char *name, const char *path) {
    char *contents = NULL;
    if (input_read(&contents, path) != EXIT_DONE) {
        return EXIT_FAILED;
    }
    const char *source = input_name(path);
    tl_error error;
    const tl_status status =
        tl_options_set_from(self->options, name, input_after_bom(contents), source, &error);
    free(contents);
    return status == TL_OK ? EXIT_DONE : FAILURE("%s: %s", source, error.message);
}

static int set_tools(arguments *self, const char *value) {
    const char *text = input_after_bom(value);
    if (!*text || strchr("[{", text[strspn(text, " \t\r\n")])) {
        return set_option(self, "tools", text);
    }
    char *contents = NULL;
    if (input_read(&contents, value) != EXIT_DONE) {
        return EXIT_FAILED;
    }
    const int status = *contents ? set_option(self, "tools", input_after_bom(contents))
                                 : FAILURE("%s: the file is empty", value);
    free(contents);
    return status;
}

static bool names_guide_file(const char *name, const char *value) {
    return *value && ((strcmp(name, "schema") == 0 && !is_schema_text(value)) ||
                      (strcmp(name, "grammar") == 0 && !strstr(value, "::=")));
}

static int check_options(const arguments *self) {
    tl_error error;
    if (tl_options_check(self->options, &error) == TL_OK) {
        return EXIT_DONE;
    }
    return error.status == TL_ERR_ARGUMENT ? USAGE_ERROR("%s", error.message)
                                           : FAILURE("%s", error.message);
}

static int take_flag(arguments *self, known_flag *known, const char *text) {
    known->text = text ? text : "true";
    if (!known->option) {
        return EXIT_DONE;
    }
    if (known->option->scope == TL_SCOPE_HUB) {
        return *known->text ? EXIT_DONE : USAGE_ERROR("--%s needs a value", known->name);
    }
    if (strcmp(known->name, "chat-template") == 0) {
        return set_chat_template(self, known->text);
    }
    if (strcmp(known->name, "tools") == 0) {
        return set_tools(self, known->text);
    }
    if (names_guide_file(known->name, known->text)) {
        return set_from_file(self, known->option->name, known->text);
    }
    return set_option(self, known->option->name, known->text);
}

static int take_next(arguments *self, int count, char **words, const struct option *table) {
    const char *word = words[optind];
    const int found = getopt_long(count, words, "-:", table, NULL);
    if (found == OPERAND) {
        return take_operand(self, optarg);
    }
    if (found >= FIRST_FLAG) {
        return take_flag(self, &self->flags[found - FIRST_FLAG], optarg);
    }
    return USAGE_ERROR(strchr(word, '=') ? "%s: this flag takes no value" : "%s needs a value",
                       word);
}

static int take_words(arguments *self, int count, char **words, const struct option *table) {
    int status = EXIT_DONE;
    while (status == EXIT_DONE && optind < count && strcmp(words[optind], "--") != 0) {
        if (is_help_flag(words[optind])) {
            self->wants_help = true;
            return EXIT_DONE;
        }
        if (strcmp(words[optind], "-o") == 0) {
            words[optind] = "--output";
        }
        status = check_spelling(self, words[optind]);
        if (status == EXIT_DONE) {
            status = take_next(self, count, words, table);
        }
    }
    for (int i = optind + 1; status == EXIT_DONE && i < count; i++) {
        status = take_operand(self, words[i]);
    }
    if (status == EXIT_DONE && self->operand_count < least_operands(self->command)) {
        return USAGE_ERROR("%s takes %s; see tokenloom %s --help", self->command->name,
                           self->command->operands, self->command->name);
    }
    return status == EXIT_DONE ? check_options(self) : status;
}

int arguments_parse(arguments *out, const command *chosen, int count, char **words) {
    *out = (arguments){.command = chosen, .flag_count = list_flags(NULL, chosen)};
    out->flags = calloc(out->flag_count + 1, sizeof *out->flags);
    struct option *table = calloc(out->flag_count + 1, sizeof *table);
    if (!out->flags || !table || tl_options_new(&out->options, NULL) != TL_OK) {
        free(table);
        return FAILURE("out of memory");
    }
    list_flags(out->flags, chosen);
    for (size_t i = 0; i < out->flag_count; i++) {
        const known_flag *known = &out->flags[i];
        table[i] = (struct option){known->name, known->has_value, NULL, FIRST_FLAG + (int)i};
    }
    const int status = take_words(out, count, words, table);
    free(table);
    return status;
}

void arguments_free(arguments *self) {
    tl_options_free(self->options);
    free(self->flags);
}

const char *flag_text(const arguments *self, const char *name) {
    const known_flag *known = find_flag(self, name);
    return known ? known->text : NULL;
}

int flag_integer(const arguments *self, const char *name, int minimum, int maximum, int *value) {
    const char *text = flag_text(self, name);
    if (!text) {
        return EXIT_DONE;
    }
    char *end = NULL;
    const long long number = strtoll(text, &end, 10);
    if (end == text || *end != '\0' || number < minimum || number > maximum) {
        return USAGE_ERROR("--%s: expected an integer from %d to %d; got %.80s", name, minimum,
                           maximum, *text ? text : "\"\"");
    }
    *value = (int)number;
    return EXIT_DONE;
}

int flag_seed(const arguments *self, uint64_t *seed) {
    const char *text = flag_text(self, "seed");
    char *end = NULL;
    errno = 0;
    const long long number = text ? strtoll(text, &end, 10) : 0;
    if (text && (end == text || *end != '\0' || number < 0 || errno != 0)) {
        return USAGE_ERROR("--seed: expected an integer from 0 to 2^63 - 1; got %.80s", text);
    }
    *seed = (uint64_t)number;
    return EXIT_DONE;
}

int flag_number(const arguments *self, const char *name, double minimum, double maximum,
                double *value) {
    const char *text = flag_text(self, name);
    if (!text) {
        return EXIT_DONE;
    }
    char *end = NULL;
    const double number = strtod(text, &end);
    if (end == text || *end != '\0' || !(number >= minimum && number <= maximum)) {
        if (minimum == -DBL_MAX && maximum == DBL_MAX) {
            return USAGE_ERROR("--%s: expected a number; got \"%.80s\"", name, text);
        }
        return USAGE_ERROR("--%s: expected a number from %.10g to %.10g; got %.80s", name, minimum,
                           maximum, *text ? text : "\"\"");
    }
    *value = number;
    return EXIT_DONE;
}
