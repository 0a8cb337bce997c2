// Reading JSON through jansson.
#include "base/json.h"

#include <string.h>

#include "base/file.h"
#include "base/foreign.h"

tl_status json_parse(json_t **out, const char *text, size_t size, const char *source,
                     tl_error *error) {
    const size_t start = size >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    json_error_t cause;
    *out = json_loadb(text + start, size - start, JSON_DECODE_ANY | JSON_ALLOW_NUL, &cause);
    if (*out) {
        return TL_OK;
    }
    if (json_error_code(&cause) == json_error_out_of_memory) {
        return FAIL_MEMORY(error);
    }
    const char *foreign = foreign_content(text, size);
    if (foreign) {
        return FAIL(error, TL_ERR_FORMAT, "%s: not JSON: it is %s", source, foreign);
    }
    return FAIL(error, TL_ERR_FORMAT, "%s: line %d, column %d: %s", source, cause.line,
                cause.column, cause.text);
}

tl_status json_read_object(json_t **out, const char *path, tl_error *error) {
    mapped_file file;
    TRY(file_map(&file, path, error));
    const tl_status status = json_parse(out, (const char *)file.data, file.size, path, error);
    file_unmap(&file);
    TRY(status);
    if (!json_is_object(*out)) {
        json_decref(*out);
        *out = NULL;
        return FAIL(error, TL_ERR_FORMAT, "%s: expected a JSON object", path);
    }
    return TL_OK;
}
