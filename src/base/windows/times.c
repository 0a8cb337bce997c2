// Dates as text, as chat templates expect them. The strftime of Windows knows few conversions.
#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"

#undef strftime

enum { CYCLE_YEARS = 400, CYCLE_DAYS = 146097, DAY_SECONDS = 86400, FIELD_SIZE = 32 };

// Windows knows only the years from 1970 to 3000, but the calendar repeats.
time_t timegm(struct tm *time) {
    const int cycles = (time->tm_year + 1900) / CYCLE_YEARS - 2000 / CYCLE_YEARS;
    time->tm_year -= cycles * CYCLE_YEARS;
    const time_t seconds = _mkgmtime64(time);
    _gmtime64_s(time, &seconds);
    time->tm_year += cycles * CYCLE_YEARS;
    return seconds + (time_t)cycles * CYCLE_DAYS * DAY_SECONDS;
}

static const char *expansion_of(char letter, const struct tm *time) {
    const struct {
        const char *letters;
        const char *format;
    } expansions[] = {
        {"c", "%a %b %e %T %Y"},
        {"Dx", "%m/%d/%y"},
        {"F", "%Y-%m-%d"},
        {"r", "%I:%M:%S %p"},
        {"R", "%H:%M"},
        {"TX", "%H:%M:%S"},
        {"h", "%b"},
        {"n", "\n"},
        {"t", "\t"},
        {"P", time->tm_hour < 12 ? "am" : "pm"},
    };
    for (size_t i = 0; i < COUNT_OF(expansions); i++) {
        if (strchr(expansions[i].letters, letter)) {
            return expansions[i].format;
        }
    }
    return NULL;
}

typedef struct field {
    char letter;
    char padding;
    int width;
    int value;
} field;

// The letter is 0 unless the conversion is a number.
static field number_of(char letter, const struct tm *time) {
    const int year = time->tm_year + 1900;
    const int hour = (time->tm_hour + 11) % 12 + 1;
    const int since_monday = (time->tm_wday + 6) % 7;
    struct tm thursday = *time;  // an ISO week belongs to the year of its Thursday
    thursday.tm_mday += 3 - since_monday;
    timegm(&thursday);
    const field numbers[] = {
        {'C', '0', 2, year / 100},
        {'d', '0', 2, time->tm_mday},
        {'e', ' ', 2, time->tm_mday},
        {'g', '0', 2, (thursday.tm_year + 1900) % 100},
        {'G', '0', 1, thursday.tm_year + 1900},
        {'H', '0', 2, time->tm_hour},
        {'I', '0', 2, hour},
        {'j', '0', 3, time->tm_yday + 1},
        {'k', ' ', 2, time->tm_hour},
        {'l', ' ', 2, hour},
        {'m', '0', 2, time->tm_mon + 1},
        {'M', '0', 2, time->tm_min},
        {'S', '0', 2, time->tm_sec},
        {'u', '0', 1, since_monday + 1},
        {'U', '0', 2, (time->tm_yday + 7 - time->tm_wday) / 7},
        {'V', '0', 2, thursday.tm_yday / 7 + 1},
        {'w', '0', 1, time->tm_wday},
        {'W', '0', 2, (time->tm_yday + 7 - since_monday) / 7},
        {'y', '0', 2, year % 100},
        {'Y', '0', 1, year},
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (numbers[i].letter == letter) {
            return numbers[i];
        }
    }
    return (field){0};
}

// False for a conversion that is not known.
static bool spell(char text[FIELD_SIZE], field *number, char letter, const struct tm *time) {
    const char *expansion = expansion_of(letter, time);
    *number = number_of(letter, time);
    if (number->letter) {
        return snprintf(text, FIELD_SIZE, "%d", number->value) > 0;
    }
    if (expansion) {
        return windows_strftime(text, FIELD_SIZE, expansion, time) > 0;
    }
    return strchr("aAbBp%", letter) && strftime(text, FIELD_SIZE, (char[]){'%', letter, 0}, time);
}

// Converts the "%[flags][width]letter" at `*format`, and moves past it. Gives the size it needs.
static size_t convert(char *out, size_t room, const char **format, const struct tm *time) {
    const char *start = *format;
    const size_t flags = strspn(start + 1, "-_0^#");
    const char *digits = start + 1 + flags;
    const int asked = isdigit((unsigned char)*digits) ? (int)strtol(digits, NULL, 10) : 0;
    const char *letter = digits + strspn(digits, "0123456789EO");
    *format = letter + (*letter != '\0');
    char text[FIELD_SIZE];
    field number;
    if (!*letter || !spell(text, &number, *letter, time)) {
        return (size_t)snprintf(out, room, "%.*s", (int)(*format - start), start);
    }
    if (memchr(start + 1, '^', flags) || memchr(start + 1, '#', flags)) {
        _strupr(text);
    }
    const bool zeros = memchr(start + 1, '0', flags) || (number.padding == '0' && start[1] != '_');
    const int width = MAX(asked, start[1] == '-' ? 0 : number.width);
    if (number.letter && zeros) {
        return (size_t)snprintf(out, room, "%0*d", width, number.value);
    }
    return (size_t)snprintf(out, room, "%*s", width, text);
}

size_t windows_strftime(char *text, size_t room, const char *format, const struct tm *time) {
    size_t size = 0;
    while (*format && size < room) {
        if (*format == '%') {
            size += convert(text + size, room - size, &format, time);
        } else {
            text[size++] = *format++;
        }
    }
    if (size >= room) {
        return 0;
    }
    text[size] = '\0';
    return size;
}
