// The formats of JSON Schema, as regular expressions that follow the grammars of their RFCs.
#include "guide/schema/formats.h"

#include <string.h>

#include "base/sizes.h"
#include "guide/regex/regex.h"

// In a pattern, <name> stands for the text of a part or of another format, and <wide> and <private>
// for the format's ranges beyond ASCII, which a URI lacks and an IRI has.
typedef struct definition {
    const char *name;
    bool is_format;  // and not just a part of some
    const char *pattern;
    const char *wide;
    const char *private_use;
} definition;

// RFC 3987's ucschar, less the marks of direction that its section 4.1 forbids.
static const char IRI_WIDE[] =
    "\\xA0-\\u200D\\u2010-\\u2029\\u202F-\\uD7FF\\uF900-\\uFDCF\\uFDF0-\\uFFEF<planes>";
static const char IRI_PRIVATE[] = "\\uE000-\\uF8FF\\u{F0000}-\\u{FFFFD}\\u{100000}-\\u{10FFFD}";

static const definition DEFINITIONS[] = {
    // RFC 3339. A leap second is the last of a UTC day, and of June or December where there is a
    // date.
    {"date", .is_format = true,
     .pattern = "(\\d{4}-((0[1-9]|1[0-2])-(0[1-9]|1\\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]"
                "|1[02])-31)|(\\d\\d<fourth>|(00|<fourth>)00)-02-29)"},
    {"fourth", .pattern = "(0[48]|[2468][048]|[13579][26])"},
    {"time", .is_format = true, .pattern = "(<usual-time>|<leap-west>|<leap-east>)"},
    {"date-time", .is_format = true,
     .pattern =
         "(<date>[Tt]<usual-time>|\\d{4}-((06-30|12-31)[Tt]<leap-west>|0[17]-01[Tt]<leap-east>))"},
    {"usual-time", .pattern = "<clock>:[0-5]\\d(\\.\\d+)?([Zz]|[+-]<clock>)"},
    {"clock", .pattern = "([01]\\d|2[0-3]):[0-5]\\d"},
    {"duration", .is_format = true,
     .pattern = "P((\\d+D|\\d+M(\\d+D)?|\\d+Y(\\d+M(\\d+D)?)?)<hours>?|<hours>|\\d+W)"},
    {"hours", .pattern = "(T(\\d+H(\\d+M(\\d+S)?)?|\\d+M(\\d+S)?|\\d+S))"},

    // RFC 2673, RFC 4291 and RFC 4122.
    {"ipv4", .is_format = true, .pattern = "<octet>(\\.<octet>){3}"},
    {"octet", .pattern = "(\\d|[1-9]\\d|1\\d\\d|2[0-4]\\d|25[0-5])"},
    {"ipv6", .is_format = true,
     .pattern = "(((<h16>:){6}|::(<h16>:){5}|(<h16>)?::(<h16>:){4}|((<h16>:)?<h16>)?::(<h16>:){3}"
                "|((<h16>:){0,2}<h16>)?::(<h16>:){2}|((<h16>:){0,3}<h16>)?::<h16>:"
                "|((<h16>:){0,4}<h16>)?::)(<h16>:<h16>|<ipv4>)|((<h16>:){0,5}<h16>)?::<h16>"
                "|((<h16>:){0,6}<h16>)?::)"},
    {"h16", .pattern = "<hex>{1,4}"},
    {"hex", .pattern = "[\\dA-Fa-f]"},
    {"uuid", .is_format = true, .pattern = "<hex>{8}(-<hex>{4}){3}-<hex>{12}"},

    // RFC 1123 and RFC 5890. A label with hyphens third and fourth would have to be valid Punycode.
    // Labels beyond ASCII are short enough that their Punycode fits, whatever their letters.
    {"hostname", .is_format = true, .pattern = "(?=[\\dA-Za-z.-]{1,253}$)<label>(\\.<label>)*"},
    {"label", .pattern = "<alnum>(<alnum>|<ldh>(<alnum>|-<alnum>|<alnum><ldh>{0,59}<alnum>"
                         "|-<alnum><ldh>{0,58}<alnum>))?"},
    {"alnum", .pattern = "[\\dA-Za-z]"},
    {"ldh", .pattern = "[\\dA-Za-z-]"},
    {"idn-hostname", .is_format = true,
     .pattern = "(<hostname>|<any-label>(\\.<any-label>){0,2}(\\.[a-z]{2,61})?)"},
    {"any-label", .pattern = "(<label>|[<alphabets>](-?[<alphabets>]){0,6}|[<alphabets>]{1,14}"
                             "|[<alphabets><syllables>]{1,9})"},
    {"alphabets", .pattern = "\\da-z\\xDF-\\xF6\\xF8-\\xFF\\u03AC-\\u03CE\\u0430-\\u045F"},
    {"syllables", .pattern = "\\u3041-\\u3096\\u30A1-\\u30FA\\u30FC\\u4E00-\\u9FA5\\uAC00-\\uD7A3"},

    // RFC 5321 and RFC 6531.
    {"email", .is_format = true, .pattern = "<mailbox>"},
    {"idn-email", .is_format = true, .pattern = "<mailbox>", .wide = "\\x80-\\u{10FFFF}"},
    {"mailbox",
     .pattern = "(<atom>(\\.<atom>)*|\"([ !#-\\[\\]-~<wide>]|\\\\[ -~])*\")@(<domain>(\\.<domain>)*"
                "|\\[(<ipv4>|IPv6:<mail-ipv6>)\\])"},
    {"atom", .pattern = "[\\w!#-'*+/=?^`{-~<wide>-]+"},
    {"domain", .pattern = "[\\dA-Za-z<domain-letters>]+(-+[\\dA-Za-z<domain-letters>]+)*"},
    {"mail-ipv6", .pattern = "(<h16>(:<h16>){7}|(<h16>(:<h16>){0,2})?::(<h16>(:<h16>){0,2})?)"},

    // RFC 3986 and RFC 3987.
    {"uri", .is_format = true, .pattern = "<absolute>"},
    {"uri-reference", .is_format = true, .pattern = "<reference>"},
    {"iri", .is_format = true, .pattern = "<absolute>", .wide = IRI_WIDE,
     .private_use = IRI_PRIVATE},
    {"iri-reference", .is_format = true, .pattern = "<reference>", .wide = IRI_WIDE,
     .private_use = IRI_PRIVATE},
    {"absolute", .pattern = "<scheme>(<network>|/?(<pchar><path>)?)<ending>"},
    {"reference", .pattern =
                      "((<scheme>)?(<network>|/(<pchar><path>)?)?|<scheme><pchar><path>|([<plain>@]"
                      "|<percent>)+(/<path>)?)<ending>"},
    {"scheme", .pattern = "[A-Za-z][\\dA-Za-z+.-]*:"},
    {"network", .pattern = "//(([<plain>:]|<percent>)*@)?(([<plain>]|<percent>)*|\\[(<ipv6>"
                           "|[Vv]<hex>+\\.[<ascii>:]+)\\])(:\\d*)?(/<path>)?"},
    {"pchar", .pattern = "([<plain>:@]|<percent>)"},
    {"path", .pattern = "([<plain>:@/]|<percent>)*"},
    {"ending",
     .pattern = "(\\?([<plain><private>:@/?]|<percent>)*)?(#([<plain>:@/?]|<percent>)*)?"},
    {"plain", .pattern = "<ascii><wide>"},
    {"ascii", .pattern = "\\w!$&-.;=~"},
    {"percent", .pattern = "%<hex><hex>"},
    {"planes",
     .pattern =
         "\\u{10000}-\\u{1FFFD}\\u{20000}-\\u{2FFFD}\\u{30000}-\\u{3FFFD}\\u{40000}-\\u{4FFFD}"
         "\\u{50000}-\\u{5FFFD}\\u{60000}-\\u{6FFFD}\\u{70000}-\\u{7FFFD}\\u{80000}-\\u{8FFFD}"
         "\\u{90000}-\\u{9FFFD}\\u{A0000}-\\u{AFFFD}\\u{B0000}-\\u{BFFFD}\\u{C0000}-\\u{CFFFD}"
         "\\u{D0000}-\\u{DFFFD}\\u{E1000}-\\u{EFFFD}"},

    // RFC 6570, without the operators that it reserves.
    {"uri-template", .is_format = true,
     .pattern = "([!#$&-;=?-\\[\\]_a-z~<wide><private>]|<percent>"
                "|\\{[+#./;?&]?<variable>(,<variable>)*\\})*",
     .wide = IRI_WIDE, .private_use = IRI_PRIVATE},
    {"variable", .pattern = "(\\w|<percent>)(\\.?(\\w|<percent>))*(:[1-9]\\d{0,3}|\\*)?"},

    // RFC 6901. Drafts differ on whether a relative pointer may move along an array.
    {"json-pointer", .is_format = true, .pattern = "(/([^~]|~[01])*)?"},
    {"relative-json-pointer", .is_format = true, .pattern = "(0|[1-9]\\d*)(#|<json-pointer>)"},

    // ECMA-262, valid with and without its u flag, with groups up to three deep.
    {"regex", .is_format = true,
     .pattern = "(<item>|\\((\\?:)?<regex-2>\\)<count>|\\(\\?[=!]<regex-1>\\))*"},
    {"regex-2", .pattern = "(<item>|\\((\\?:)?<regex-1>\\)<count>)*"},
    {"regex-1", .pattern = "(<item>|\\((\\?:)?<item>*\\)<count>)*"},
    {"item", .pattern = "([|^$]|\\\\[bB]|([^|^$\\\\*+?()\\[\\]{}]|<escape>|<class>)<count>)"},
    {"escape",
     .pattern = "\\\\([dDsSwWfnrtv|^$\\\\.*+?()\\[\\]{}/]|c[A-Za-z]|x<hex>{2}|u<hex>{4})"},
    {"class", .pattern = "\\[-?([^\\\\\\]-]|<escape>|\\\\-|<range>)*-?\\]"},
    {"range", .pattern = "(a-[a-z]|[a-z]-z|A-[A-Z]|[A-Z]-Z|0-\\d|1-[1-9]|\\d-9)"},
    {"count",
     .pattern = "(([*+?]|\\{(\\d+,?|[01],[1-9]|2,[2-9]|3,[3-9]|4,[4-9]|\\d,[1-9]\\d+)\\})\\?\?)?"},
};

static bool is_named(const char *word, const char *name, size_t size) {
    return word[0] == name[0] && strncmp(word, name, size) == 0 && word[size] == '\0';
}

static const definition *find(const char *name, size_t size) {
    for (size_t i = 0; i < COUNT_OF(DEFINITIONS); i++) {
        if (is_named(DEFINITIONS[i].name, name, size)) {
            return &DEFINITIONS[i];
        }
    }
    return NULL;
}

// Second 60, in the zones on one side of Greenwich that are whole or half hours from it.
static bool append_leap_seconds(buffer *out, bool east) {
    enum { DAY = 24 * 60, STEP = 30 };
    bool fits = buffer_append_text(out, east ? "(" : "(23:59:60(\\.\\d+)?([Zz]|[+-]00:00)|");
    for (int offset = STEP; fits && offset < DAY; offset += STEP) {
        const int local = east ? offset - 1 : DAY - 1 - offset;
        fits = buffer_printf(out, "%02d:%02d:60(\\.\\d+)?%s%02d:%02d%c", local / 60, local % 60,
                             east ? "\\+" : "-", offset / 60, offset % 60,
                             offset + STEP < DAY ? '|' : ')');
    }
    return fits;
}

static const char *text_of(const definition *format, const char *name, size_t size) {
    if (is_named("wide", name, size)) {
        return format->wide;
    }
    if (is_named("private", name, size)) {
        return format->private_use;
    }
    if (is_named("domain-letters", name, size)) {
        return format->wide ? "<alphabets><syllables>" : NULL;
    }
    return find(name, size)->pattern;
}

static bool expand(buffer *out, const definition *format, const char *pattern) {
    for (const char *open = strchr(pattern, '<'); open; open = strchr(pattern, '<')) {
        const char *name = open + 1;
        const size_t size = strcspn(name, ">");
        const bool east = is_named("leap-east", name, size);
        const bool leap = east || is_named("leap-west", name, size);
        const char *text = leap ? NULL : text_of(format, name, size);
        if (!buffer_append(out, pattern, (size_t)(open - pattern)) ||
            (leap && !append_leap_seconds(out, east)) || (text && !expand(out, format, text))) {
            return false;
        }
        pattern = name + size + 1;
    }
    return buffer_append_text(out, pattern);
}

bool format_is_defined(const char *name) {
    const definition *format = find(name, strlen(name));
    return format && format->is_format;
}

term format_strings(terms *pool, const char *name) {
    const definition *format = find(name, strlen(name));
    buffer pattern = {0};
    term strings = TERM_NOTHING;
    tl_error error;
    // The patterns are valid, so only memory can fail, unless the pool has recorded a cause.
    if (!buffer_append_text(&pattern, "^") || !expand(&pattern, format, format->pattern) ||
        !buffer_append_text(&pattern, "$") ||
        regex_compile(&strings, pool, pattern.data, pattern.size, REGEX_SCHEMA, &error) != TL_OK) {
        strings = terms_fail_memory(pool);
    }
    buffer_free(&pattern);
    return strings;
}
