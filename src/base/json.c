// Reading and writing JSON through jansson.
#include "base/json.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/bom.h"
#include "base/file.h"
#include "base/foreign.h"

enum { FLAGS = JSON_DECODE_ANY | JSON_ALLOW_NUL, HUGE_DIGITS = 19, MAX_HUGE_INTEGERS = 16 };

static bool stopped_after_huge_integer(const char *text, const json_error_t *cause) {
    int digits = 0;
    while (digits < cause->position && isdigit((unsigned char)text[cause->position - digits - 1])) {
        digits++;
    }
    return json_error_code(cause) == json_error_numeric_overflow && digits >= HUGE_DIGITS;
}

// jansson refuses an integer past 63 bits. With an exponent in place of its last digits it is a
// real of the same size, and what follows keeps its column.
static json_t *load_rounding(const char *text, size_t size, json_error_t *cause) {
    json_t *value = json_loadb(text, size, FLAGS, cause);
    buffer copy = {0};
    for (int i = 0; i < MAX_HUGE_INTEGERS && !value && stopped_after_huge_integer(text, cause);
         i++) {
        if (i == 0 && !buffer_append(&copy, text, size)) {
            break;
        }
        copy.data[cause->position - 2] = 'e';
        copy.data[cause->position - 1] = '2';
        value = json_loadb(copy.data, size, FLAGS, cause);
    }
    buffer_free(&copy);
    return value;
}

static tl_status parse(json_t **out, const char *text, size_t size, const char *source,
                       bool rounding, tl_error *error) {
    const size_t start = bom_size(text, size);
    json_error_t cause;
    errno = 0;
    *out = rounding ? load_rounding(text + start, size - start, &cause)
                    : json_loadb(text + start, size - start, FLAGS, &cause);
    if (*out) {
        return TL_OK;
    }
    if (errno == ENOMEM) {  // jansson gives no cause for that, or a false one
        return FAIL_MEMORY(error);
    }
    const char *foreign = foreign_content(text, size);
    if (foreign) {
        return FAIL(error, TL_ERR_FORMAT, "%s: not JSON: it is %s", source, foreign);
    }
    return FAIL(error, TL_ERR_FORMAT, "%s: line %d, column %d: %s", source, cause.line,
                cause.column, cause.text);
}

tl_status json_parse(json_t **out, const char *text, size_t size, const char *source,
                     tl_error *error) {
    return parse(out, text, size, source, false, error);
}

tl_status json_parse_rounding(json_t **out, const char *text, size_t size, const char *source,
                              tl_error *error) {
    return parse(out, text, size, source, true, error);
}

tl_status json_read_object(json_t **out, const char *path, tl_error *error) {
    mapped_file file;
    TRY(file_map(&file, path, error));
    const tl_status status = parse(out, (const char *)file.data, file.size, path, true, error);
    file_unmap(&file);
    TRY(status);
    if (!json_is_object(*out)) {
        json_decref(*out);
        *out = NULL;
        return FAIL(error, TL_ERR_FORMAT, "%s: expected a JSON object", path);
    }
    return TL_OK;
}
