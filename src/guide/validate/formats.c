// Each format's grammar as a pattern, and the rules that a grammar cannot state. Loops are
// possessive, so that long strings take linear time and no memory.
#include "guide/validate/formats.h"

#include <string.h>

#include "guide/validate/ecma.h"
#include "guide/validate/hostname.h"

// clang-format off
// RFC 3339.
#define DATE "\\d{4}-\\d\\d-\\d\\d"
#define HOUR_MINUTE "(?:[01]\\d|2[0-3]):[0-5]\\d"
#define TIME HOUR_MINUTE ":(?:[0-5]\\d|60)(?:\\.\\d++)?(?:[Zz]|[+-]" HOUR_MINUTE ")"
#define UNITS(a, b, c) \
    "(?:\\d++" a "(?:\\d++" b "(?:\\d++" c ")?)?|\\d++" b "(?:\\d++" c ")?|\\d++" c ")"
#define DURATION_TIME "T" UNITS("H", "M", "S")
#define DURATION "P(?:" UNITS("Y", "M", "D") "(?:" DURATION_TIME ")?|" DURATION_TIME "|\\d++W)"

// RFC 3986, with the characters that RFC 3987 adds.
#define HEX "[0-9A-Fa-f]"
#define OCTET "(?:25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)"
#define IPV4 OCTET "(?:\\." OCTET "){3}"
#define H16 HEX "{1,4}"
#define BEFORE_GAP(most) "(?:(?:" H16 ":){0," most "}" H16 ")?::"
#define GROUPS(count) "(?:" H16 ":){" count "}"
#define LAST_32 "(?:" H16 ":" H16 "|" IPV4 ")"
#define IPV6                                                    \
    "(?:(?:" GROUPS("6") "|::" GROUPS("5")                      \
    "|" BEFORE_GAP("0") GROUPS("4")                             \
    "|" BEFORE_GAP("1") GROUPS("3")                             \
    "|" BEFORE_GAP("2") GROUPS("2")                             \
    "|" BEFORE_GAP("3") GROUPS("1")                             \
    "|" BEFORE_GAP("4") ")" LAST_32                             \
    "|" BEFORE_GAP("5") H16                                     \
    "|" BEFORE_GAP("6") ")"
#define PLANE(digit) "\\x{" digit "0000}-\\x{" digit "FFFD}"
#define INTERNATIONAL                                                                           \
    "\\xA0-\\x{D7FF}\\x{F900}-\\x{FDCF}\\x{FDF0}-\\x{FFEF}\\x{E1000}-\\x{EFFFD}" PLANE("1")     \
        PLANE("2") PLANE("3") PLANE("4") PLANE("5") PLANE("6") PLANE("7") PLANE("8") PLANE("9") \
            PLANE("A") PLANE("B") PLANE("C") PLANE("D")
#define PRIVATE "\\x{E000}-\\x{F8FF}" PLANE("F") PLANE("10")
#define PLAIN "\\w.~!$&'()*+,;=\\-"
#define RUN(more) "(?:[" PLAIN more "]++|%" HEX HEX ")*+"
#define SCHEME "[A-Za-z][A-Za-z0-9+.\\-]*+:"
#define NO_SCHEME "(?![^:/?#]*+:)"
#define HOST(more) "(?:\\[(?:" IPV6 "|[Vv]" HEX "++\\.[" PLAIN ":]++)\\]|" RUN(more) ")"
#define AUTHORITY(more) "//(?:" RUN(more ":") "@)?" HOST(more) "(?::\\d*+)?(?=[/?#]|\\z)"
#define URI(start, more, in_query)                              \
    start "(?:" AUTHORITY(more) "|(?!//))" RUN(more ":@/")      \
    "(?:\\?" RUN(more in_query ":@/?") ")?"                     \
    "(?:#" RUN(more ":@/?") ")?\\z"
#define ANY_START "(?:" SCHEME "|" NO_SCHEME ")"

// RFC 5321, with the characters that RFC 6531 adds.
#define WORD(more) "[\\w!#$%&'*+/=?^`{|}~\\-" more "]++"
#define QUOTED(more) "\"(?:[ !#-\\[\\]-~" more "]++|\\\\[ -~])*+\""
#define LABEL(more) "[A-Za-z0-9" more "]++(?:-++[A-Za-z0-9" more "]++)*+"
#define DOTTED(part) part "(?:\\." part ")*+"
#define EMAIL(more)                                             \
    "(?:" DOTTED(WORD(more)) "|" QUOTED(more) ")"               \
    "@(?:" DOTTED(LABEL(more)) "|\\[(?:" IPV4 "|(?i:IPv6):" IPV6 ")\\])\\z"

// RFC 6570, and the apostrophe, which URIs allow.
#define NAME_PART "(?:\\w++|%" HEX HEX ")++"
#define VARIABLE DOTTED(NAME_PART) "(?::[1-9]\\d{0,3}|\\*)?"
#define TEMPLATE                                                     \
    "(?:[!#$&-;=?-\\[\\]_a-z~" INTERNATIONAL PRIVATE "]++|%" HEX HEX \
    "|\\{[+#./;?&=,!@|]?" VARIABLE "(?:," VARIABLE ")*+\\})*+\\z"

// RFC 6901.
#define POINTER "(?:/(?:[^~]++|~[01])*+)?"
// clang-format on

enum { DATE_SIZE = 10, MINUTES_PER_DAY = 24 * 60 };

static int two_digits(const char *text) {
    return (text[0] - '0') * 10 + text[1] - '0';
}

static tl_status valid_if(bool valid) {
    return valid ? TL_OK : TL_ERR_INVALID;
}

static tl_status check_day(const char *text, size_t size) {
    static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    (void)size;
    const int year = two_digits(text) * 100 + two_digits(text + 2);
    const int month = two_digits(text + 5);
    const int day = two_digits(text + 8);
    const bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return valid_if(month >= 1 && month <= 12 && day >= 1 &&
                    day <= lengths[month - 1] + (leap && month == 2));
}

// A leap second ends a day in UTC.
static tl_status check_leap_second(const char *text, size_t size) {
    int minute = two_digits(text) * 60 + two_digits(text + 3);
    if ((text[size - 1] | 0x20) != 'z') {
        const char *zone = text + size - 6;
        minute += (*zone == '+' ? -1 : 1) * (two_digits(zone + 1) * 60 + two_digits(zone + 4));
    }
    return valid_if(two_digits(text + 6) < 60 || (minute + 1) % MINUTES_PER_DAY == 0);
}

static tl_status check_moment(const char *text, size_t size) {
    TRY(check_day(text, DATE_SIZE));
    return check_leap_second(text + DATE_SIZE + 1, size - DATE_SIZE - 1);
}

static tl_status check_regex(const char *text, size_t size) {
    buffer source = {0};
    const tl_status status = ecma_translate(&source, text, size, NULL);
    buffer_free(&source);
    return status == TL_ERR_FORMAT ? TL_ERR_INVALID : status;
}

static const string_format FORMATS[] = {
    {"date", DATE "\\z", check_day},
    {"time", TIME "\\z", check_leap_second},
    {"date-time", DATE "[Tt]" TIME "\\z", check_moment},
    {"duration", DURATION "\\z", NULL},
    {"email", EMAIL(""), NULL},
    {"idn-email", EMAIL("\\x80-\\x{10FFFF}"), NULL},
    {"hostname", "[A-Za-z0-9.\\-]++\\z", hostname_check},
    {"idn-hostname", NULL, hostname_check},
    {"ipv4", IPV4 "\\z", NULL},
    {"ipv6", IPV6 "\\z", NULL},
    {"uri", URI(SCHEME, "", ""), NULL},
    {"uri-reference", URI(ANY_START, "", ""), NULL},
    {"iri", URI(SCHEME, INTERNATIONAL, PRIVATE), NULL},
    {"iri-reference", URI(ANY_START, INTERNATIONAL, PRIVATE), NULL},
    {"uri-template", TEMPLATE, NULL},
    {"uuid", HEX "{8}(?:-" HEX "{4}){3}-" HEX "{12}\\z", NULL},
    {"json-pointer", POINTER "\\z", NULL},
    {"relative-json-pointer", "(?:0|[1-9]\\d*+)(?:#|" POINTER ")\\z", NULL},
    {"regex", NULL, check_regex},
};

const string_format *string_format_named(const char *name, size_t size) {
    for (size_t i = 0; i < sizeof FORMATS / sizeof *FORMATS; i++) {
        if (size == strlen(FORMATS[i].name) && strcmp(name, FORMATS[i].name) == 0) {
            return &FORMATS[i];
        }
    }
    return NULL;
}
