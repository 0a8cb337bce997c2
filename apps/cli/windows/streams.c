// Lines, temporary files and dates, on Windows.
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>

#include "handles.h"

#undef fflush

enum { CONTROL_D = 0x04, CONTROL_Z = 0x1A, UNIQUE_SIZE = 6, ATTEMPTS = 100 };

int windows_fflush(FILE *stream) {
    const int result = fflush(stream);
    if (ferror(stream) && GetFileType(handle_of(_fileno(stream))) == FILE_TYPE_PIPE) {
        errno = EPIPE;
    }
    return result;
}

// A console gives its bytes for ASCII alone, so it is read as UTF-16. Gives the size of one
// character, or 0 for Ctrl-D, Ctrl-Z and Ctrl-C, of which the last sets errno.
static int read_typed(char bytes[4], HANDLE console) {
    wchar_t units[2] = {0};
    int count = 0;
    do {
        DWORD size = 0;
        if (!ReadConsoleW(console, &units[count], 1, &size, NULL) || size == 0) {
            errno = GetLastError() == ERROR_OPERATION_ABORTED ? EINTR : EIO;
            return 0;
        }
    } while (++count < 2 && IS_HIGH_SURROGATE(units[0]));
    if (units[0] == CONTROL_D || units[0] == CONTROL_Z) {
        return 0;
    }
    return WideCharToMultiByte(CP_UTF8, 0, units, count, bytes, 4, NULL, NULL);
}

static int read_byte(char *byte, FILE *stream) {
    const int got = getc(stream);
    *byte = (char)got;
    return got != EOF;
}

ssize_t getline(char **line, size_t *capacity, FILE *stream) {
    const bool typed = isatty(_fileno(stream));
    size_t size = 0;
    while (size == 0 || (*line)[size - 1] != '\n') {
        if (size + 5 > *capacity) {
            char *larger = realloc(*line, 2 * *capacity + 128);
            if (!larger) {
                return -1;
            }
            *line = larger;
            *capacity = 2 * *capacity + 128;
        }
        const int added = typed ? read_typed(*line + size, handle_of(_fileno(stream)))
                                : read_byte(*line + size, stream);
        if (added == 0) {
            break;
        }
        size += (size_t)added;
    }
    (*line)[size] = '\0';
    return size > 0 ? (ssize_t)size : -1;
}

int dprintf(int descriptor, const char *format, ...) {
    char *text = NULL;
    va_list values;
    va_start(values, format);
    const int size = vasprintf(&text, format, values);
    va_end(values);
    const bool written = size >= 0 && write(descriptor, text, (size_t)size) == size;
    free(text);
    return written ? size : -1;
}

int mkstemp(char *name) {
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        unsigned unique = 0;
        getentropy(&unique, sizeof unique);
        snprintf(name + strlen(name) - UNIQUE_SIZE, UNIQUE_SIZE + 1, "%06x", unique >> 8);
        const int descriptor = open(name, O_RDWR | O_CREAT | O_EXCL);
        if (descriptor >= 0 || errno != EEXIST) {
            return descriptor;
        }
    }
    return -1;
}

// Each of these gives NULL for NULL, so that the first failure skips the rest.

static const char *take_number(const char *text, int *field, int least, int most, int origin) {
    char *end = NULL;
    const long number = text && isdigit((unsigned char)*text) ? strtol(text, &end, 10) : 0;
    *field = (int)number - origin;
    return number >= least && number <= most ? end : NULL;
}

static const char *take_letter(const char *text, char letter) {
    return text && *text == letter ? text + 1 : NULL;
}

char *strptime(const char *text, const char *format, struct tm *time) {
    for (; *format; format++) {
        if (*format != '%') {
            text = take_letter(text, *format);
        } else if (*++format == 'Y') {
            text = take_number(text, &time->tm_year, 0, 9999, 1900);
        } else if (*format == 'm') {
            text = take_number(text, &time->tm_mon, 1, 12, 1);
        } else if (*format == 'd') {
            text = take_number(text, &time->tm_mday, 1, 31, 0);
        } else {
            text = take_letter(take_number(text, &time->tm_hour, 0, 23, 0), ':');
            text = take_letter(take_number(text, &time->tm_min, 0, 59, 0), ':');
            text = take_number(text, &time->tm_sec, 0, 61, 0);
        }
    }
    return (char *)text;
}
