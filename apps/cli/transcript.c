// Saves and loads {"version": 1, "messages": [...]}, with the messages in OpenAI's form.
#include "transcript.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "console.h"
#include "input.h"

enum { VERSION = 1 };

// Leaves the cause of a failure in errno.
static bool replace_file(const char *path, char *temporary, const char *text, mode_t mode) {
    const int file = mkstemp(temporary);
    if (file < 0) {
        return false;
    }
    const bool replaced = fchmod(file, mode) == 0 && dprintf(file, "%s\n", text) >= 0 &&
                          fsync(file) == 0 && rename(temporary, path) == 0;
    const int cause = errno;
    close(file);
    if (!replaced) {
        unlink(temporary);
    }
    errno = cause;
    return replaced;
}

// A new file is private. An old one keeps its permissions, and a link to it stays a link.
static int write_file(const char *path, const char *text) {
    struct stat facts = {.st_mode = S_IFREG | S_IRUSR | S_IWUSR};
    if (stat(path, &facts) == 0 && access(path, W_OK) != 0) {
        return FAILURE("%s: %s", path, strerror(errno));
    }
    if (!S_ISREG(facts.st_mode)) {
        return FAILURE("%s: not a regular file", path);
    }
    char *resolved = realpath(path, NULL);
    const char *target = resolved ? resolved : path;
    char *temporary = NULL;
    int status = EXIT_DONE;
    if (asprintf(&temporary, "%s.XXXXXX", target) < 0) {
        temporary = NULL;
        status = FAILURE("out of memory");
    } else if (!replace_file(target, temporary, text, facts.st_mode & ACCESSPERMS)) {
        status = FAILURE("%s: %s", path, strerror(errno));
    }
    free(temporary);
    free(resolved);
    return status;
}

int transcript_save(const json_t *messages, const char *path) {
    json_t *whole = json_pack("{si sO}", "version", VERSION, "messages", messages);
    char *text = json_dumps(whole, JSON_INDENT(2));
    json_decref(whole);
    const int status = text ? write_file(path, text) : FAILURE("out of memory");
    free(text);
    return status;
}

// An empty template objects to nothing, so a prompt from it checks only the form of the messages.
static int check_messages(const json_t *messages, const char *path, const tl_model *model) {
    if (json_array_size(messages) == 0) {
        return EXIT_DONE;
    }
    char *json = json_dumps(messages, JSON_COMPACT);
    tl_options *options = NULL;
    tl_token *tokens = NULL;
    size_t count = 0;
    tl_error error = {TL_ERR_MEMORY, "out of memory"};
    const bool valid =
        json && !tl_options_new(&options, &error) &&
        !tl_options_set(options, "chat_template", "{# #}", &error) &&
        !tl_model_encode_messages(&tokens, &count, model, json, strlen(json), options, &error);
    tl_free(tokens);
    tl_options_free(options);
    free(json);
    return valid ? EXIT_DONE : FAILURE("%s: %s", path, error.message);
}

static int take_messages(json_t **out, json_t *whole, const char *path, const tl_model *model) {
    const json_t *version = json_object_get(whole, "version");
    if (version && json_number_value(version) != VERSION) {
        return FAILURE("%s: only version %d of a saved conversation can be read", path, VERSION);
    }
    json_t *messages = json_is_array(whole) ? whole : json_object_get(whole, "messages");
    if (!json_is_array(messages)) {
        return FAILURE("%s: expected an array of messages, or an object with one as \"messages\"",
                       path);
    }
    if (check_messages(messages, path, model) != EXIT_DONE) {
        return EXIT_FAILED;
    }
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach (whole, name, value) {
        if (value != version && value != messages) {
            note("%s: the field \"%.80s\" is not used", path, name);
        }
    }
    *out = json_incref(messages);
    return EXIT_DONE;
}

int transcript_load(json_t **messages, const char *path, const tl_model *model) {
    char *text = NULL;
    if (input_read(&text, path) != EXIT_DONE) {
        return EXIT_FAILED;
    }
    json_error_t cause;
    json_t *whole = json_loads(input_after_bom(text), JSON_ALLOW_NUL | JSON_DECODE_ANY, &cause);
    free(text);
    if (!whole) {
        return FAILURE("%s: line %d, column %d: %s", path, cause.line, cause.column, cause.text);
    }
    const int status = take_messages(messages, whole, path, model);
    json_decref(whole);
    return status;
}
