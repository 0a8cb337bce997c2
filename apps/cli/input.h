// Text from files and pipes. A function that gives an exit status also says what went wrong.
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include <stdbool.h>
#include <stddef.h>

enum { INPUT_LIMIT_MIB = 16, INPUT_LIMIT = INPUT_LIMIT_MIB << 20 };

// What messages call `path`.
const char *input_name(const char *path);

// Reads a whole file, or stdin for "-", and puts a NUL after it. The caller frees `*data`.
int input_read_bytes(char **data, size_t *size, const char *path, size_t limit);

// The same for UTF-8 without NULs, of up to INPUT_LIMIT bytes.
int input_read(char **text, const char *path);

// The same for text without a syntax, which may be a web page. Drops a BOM and the CR of each CRLF.
int input_read_prose(char **text, const char *path);

// Refuses what is not such text. `text` has a NUL after its `size` bytes.
int input_check(const char *text, size_t size, const char *source);

// Refuses what came in place of the input, by its first bytes, which a NUL follows.
int input_check_start(const char *start, bool is_prose, const char *source);

const char *input_after_bom(const char *text);

// Whether stdin can be read without waiting for a person.
bool input_is_piped(void);

#endif
