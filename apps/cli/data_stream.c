// Reads documents one at a time, as text or as ids.
#include "data_stream.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "batch_output.h"
#include "console.h"

// The tokens that the tokenizer adds have no bytes of the text.
static int find_frame(data_stream *self, bool ends) {
    tl_token *tokens = NULL;
    tl_span *offsets = NULL;
    size_t count = 0;
    tl_error error;
    if (tl_tokenizer_encode_offsets(&tokens, &offsets, &count, self->tokenizer, "a", 1,
                                    TL_ENCODE_ADD_SPECIAL, &error) != TL_OK) {
        return FAILURE("%s", error.message);
    }
    tl_token *kept = self->framing.items = calloc(count + 1, sizeof *kept);
    size_t before = 0;
    size_t total = 0;
    for (size_t i = 0; kept && i < count; i++) {
        before += offsets[i].end == 0 && before == i;
        if (offsets[i].end == 0) {
            kept[total++] = tokens[i];
        }
    }
    tl_free(tokens);
    tl_free(offsets);
    if (!kept) {
        return FAILURE("out of memory");
    }
    const tl_token end = tl_tokenizer_end_token(self->tokenizer);
    if (ends && total == before && end >= 0) {
        kept[total++] = end;
    } else if (ends && total == before) {
        note("the tokenizer names no end token, so none follows a document");
    }
    self->around = (frame){{kept, before}, {kept + before, total - before}};
    return EXIT_DONE;
}

int data_stream_open(data_stream *out, const arguments *given, bool ends) {
    *out = (data_stream){given, .input.descriptor = -1};
    const bool plain = flag_text(given, "lines") != NULL;
    if (plain && flag_text(given, "field")) {
        return USAGE_ERROR("--field does not go with --lines");
    }
    if (!given->operands[1] && isatty(STDIN_FILENO)) {
        return USAGE_ERROR("give the documents as a file, or through a pipe");
    }
    const char *path = given->operands[1] ? given->operands[1] : "-";
    batch_output standard;  // opened only to refuse a stdout that is the input
    int status = batch_input_open(&out->input, path, "document", plain);
    if (status == EXIT_DONE) {
        status = batch_output_open(&standard, NULL, OUTPUT_NEW, &out->input);
    }
    status = status == EXIT_DONE ? load_vocabulary(&out->tokenizer, given) : status;
    const bool framed = !flag_text(given, "no-add-special");
    return status == EXIT_DONE && framed ? find_frame(out, ends) : status;
}

void data_stream_close(data_stream *self) {
    batch_input_close(&self->input);
    tl_tokenizer_free(self->tokenizer);
    free(self->framing.items);
}

static int take_text(const data_stream *self, const char *text, size_t size,
                     document_handler *handle, void *context) {
    const unsigned flags = flag_text(self->given, "parse-special") ? TL_ENCODE_PARSE_SPECIAL : 0;
    id_list ids;
    tl_error error;
    if (tl_tokenizer_encode(&ids.items, &ids.count, self->tokenizer, text, size, flags, &error) !=
        TL_OK) {
        return FAILURE("%s: %s", self->place, error.message);
    }
    const int status = ids.count > 0 ? handle(context, ids, self->around) : EXIT_DONE;
    tl_free(ids.items);
    return status;
}

static int take_object(const data_stream *self, const json_t *object, document_handler *handle,
                       void *context) {
    const char *field = flag_text(self->given, "field");
    const json_t *value = json_object_get(object, field ? field : "input_ids");
    value = value || field ? value : json_object_get(object, "ids");
    value = value || field ? value : json_object_get(object, "text");
    if (json_is_string(value)) {
        return take_text(self, json_string_value(value), json_string_length(value), handle,
                         context);
    }
    if (!json_is_array(value) && field) {
        return FAILURE("%s: expected an object with text or a list of ids in \"%.80s\"",
                       self->place, field);
    }
    if (!json_is_array(value)) {
        return FAILURE(
            "%s: expected an object with a string \"text\" or a list \"input_ids\"; "
            "--field names another",
            self->place);
    }
    id_list ids;
    int status = ids_from_json(&ids, value, self->place);
    if (status == EXIT_DONE && ids.count > 0) {
        status = handle(context, ids, (frame){0});
    }
    free(ids.items);
    return status;
}

static int take_record(data_stream *self, const record *line, document_handler *handle,
                       void *context) {
    snprintf(self->place, sizeof self->place, "%.400s: line %zu", self->input.name, line->line);
    if (line->fault) {
        return FAILURE("%s: %s", self->place, line->fault);
    }
    if (self->input.plain) {
        json_t *checked = json_stringn(line->text, line->size);
        const bool valid = checked != NULL;
        json_decref(checked);
        return valid ? take_text(self, line->text, line->size, handle, context)
                     : FAILURE("%s is not valid UTF-8; convert the text to UTF-8", self->place);
    }
    json_error_t cause;
    json_t *object = json_loadb(line->text, line->size, JSON_DECODE_ANY | JSON_ALLOW_NUL, &cause);
    if (!object) {
        const bool prose = line->text[strspn(line->text, " \t")] != '{';
        return FAILURE("%s, column %d: %s%s", self->place, cause.column, cause.text,
                       prose ? "; for plain text, pass --lines" : "");
    }
    const int status = take_object(self, object, handle, context);
    json_decref(object);
    return status;
}

int data_stream_read(data_stream *self, document_handler *handle, void *context) {
    interrupt_catch();  // so that the output ends with a whole line
    int status = EXIT_DONE;
    bool idle = false;
    while (status == EXIT_DONE && !interrupted() && !output_is_closed()) {
        record line;
        const input_event event = batch_input_next(&self->input, &line, idle);
        if (event == INPUT_END && self->place[0] == '\0') {
            note("%s has no documents", self->input.name);
        }
        if (event == INPUT_END || event == INPUT_FAILED) {
            return event == INPUT_END ? EXIT_DONE : EXIT_FAILED;
        }
        idle = event == INPUT_PENDING;
        status = idle ? status : take_record(self, &line, handle, context);
        if (idle || ferror(stdout)) {
            output_write("", 0);  // the writer may be waiting for these lines
        }
    }
    return status;
}

static void print_part(id_list ids, bool unlabelled, bool *started) {
    for (size_t i = 0; i < ids.count; i++) {
        if (*started) {
            putchar_unlocked(',');
        }
        *started = true;
        if (unlabelled || ids.items[i] == TL_NO_LABEL) {
            fputs("-100", stdout);
        } else {
            ids_print((id_list){ids.items + i, 1}, ',');
        }
    }
}

void data_print_list(const char *name, id_list ids, frame around, bool unlabelled) {
    bool started = false;
    printf("%s:[", name);
    print_part(around.before, unlabelled, &started);
    print_part(ids, false, &started);
    print_part(around.after, unlabelled, &started);
    putchar(']');
}
