// The rules for labels (RFC 5891), their characters (RFC 5892) and their direction (RFC 5893).
#include "guide/validate/hostname.h"

#include <string.h>
#include <utf8proc.h>

#include "guide/validate/punycode.h"

#define BIDI(name) (1U << UTF8PROC_BIDI_CLASS_##name)
#define CATEGORY(name) (1U << UTF8PROC_CATEGORY_##name)

enum { MOST_NAME_SIZE = 253, PREFIX_SIZE = 4, VIRAMA = 9, MOST_EXPANSION = 18 };

// Pairs of a first and a last code point, up to a 0.
static const int32_t ALLOWED[] = {0xDF,  0xDF,  0x3C2,  0x3C2,  0x6FD, 0x6FE,
                                  0xF0B, 0xF0B, 0x3007, 0x3007, 0};
static const int32_t BARRED[] = {0x640,  0x640,  0x7FA,  0x7FA,  0x1100,  0x11FF,  0x20D0,
                                 0x20FF, 0x302E, 0x302F, 0x3031, 0x3035,  0x303B,  0x303B,
                                 0xA960, 0xA97F, 0xD7B0, 0xD7FF, 0x1D100, 0x1D24F, 0};
static const int32_t GREEK[] = {0x370, 0x373, 0x375, 0x3E1, 0x3F0, 0x3FF, 0x1F00, 0x1FFF, 0};
static const int32_t HEBREW[] = {0x591, 0x5F4, 0xFB1D, 0xFB4F, 0};
static const int32_t JAPANESE[] = {0x3005, 0x3005, 0x3007, 0x3007, 0x3041,  0x3096,  0x309D,
                                   0x309F, 0x30A1, 0x30FA, 0x30FD, 0x30FF,  0x31F0,  0x31FF,
                                   0x3400, 0x9FFF, 0xF900, 0xFAFF, 0x20000, 0x3FFFF, 0};
static const int32_t ARABIC_DIGITS[] = {0x660, 0x669, 0};
static const int32_t EASTERN_DIGITS[] = {0x6F0, 0x6F9, 0};
// utf8proc has no joining types. These letters of the Arabic block do not join the next one.
static const int32_t NOT_JOINING[] = {0x621, 0x625, 0x627, 0x627, 0x629, 0x629, 0x62F, 0x632, 0x648,
                                      0x648, 0x671, 0x677, 0x688, 0x699, 0x6C0, 0x6C0, 0x6C3, 0x6CB,
                                      0x6CD, 0x6CD, 0x6CF, 0x6CF, 0x6D2, 0x6D5, 0x6EE, 0x6EF, 0};

static bool within(const int32_t *ranges, int32_t point) {
    while (*ranges && (point < ranges[0] || point > ranges[1])) {
        ranges += 2;
    }
    return *ranges != 0;
}

static bool holds_any(const host_label *label, const int32_t *ranges) {
    bool found = false;
    for (int i = 0; i < label->count; i++) {
        found |= within(ranges, label->points[i]);
    }
    return found;
}

static unsigned category_of(int32_t point) {
    return 1U << utf8proc_category(point);
}

static unsigned direction_of(int32_t point) {
    return 1U << utf8proc_get_property(point)->bidi_class;
}

static int32_t point_at(const host_label *label, int index) {
    return index >= 0 && index < label->count ? label->points[index] : 0;
}

// The nearest character in one direction that is no mark.
static int32_t neighbour(const host_label *label, int index, int step) {
    do {
        index += step;
    } while (category_of(point_at(label, index)) == CATEGORY(MN));
    return point_at(label, index);
}

static bool parts_a_join(const host_label *label, int index) {
    const int32_t before = neighbour(label, index, -1);
    const int32_t after = neighbour(label, index, 1);
    return direction_of(before) == BIDI(AL) && !within(NOT_JOINING, before) &&
           direction_of(after) == BIDI(AL) && after != 0x621;
}

static bool is_allowed(const host_label *label, int index) {
    const int32_t point = label->points[index];
    const int32_t before = point_at(label, index - 1);
    const int32_t after = point_at(label, index + 1);
    switch (point) {
        case '-':
            return true;
        case 0xB7:
            return before == 'l' && after == 'l';
        case 0x375:
            return within(GREEK, after);
        case 0x5F3:
        case 0x5F4:
            return within(HEBREW, before);
        case 0x30FB:
            return holds_any(label, JAPANESE);
        case 0x200C:
        case 0x200D:
            return utf8proc_get_property(before)->combining_class == VIRAMA ||
                   (point == 0x200C && parts_a_join(label, index));
        default:
            break;
    }
    const unsigned letters_and_digits = CATEGORY(LL) | CATEGORY(LU) | CATEGORY(LO) | CATEGORY(ND) |
                                        CATEGORY(LM) | CATEGORY(MN) | CATEGORY(MC);
    return within(ALLOWED, point) ||
           (category_of(point) & letters_and_digits && !within(BARRED, point) &&
            !utf8proc_get_property(point)->ignorable);
}

// Whether NFKC and case folding leave the label as it is. They may change ß and ς, which are
// allowed all the same.
static bool is_stable(const host_label *label) {
    uint8_t text[MOST_LABEL_SIZE * 4];
    int32_t kept[MOST_LABEL_SIZE];
    utf8proc_ssize_t size = 0;
    for (int i = 0; i < label->count; i++) {
        kept[i] = within(ALLOWED, label->points[i]) ? '0' : label->points[i];
        size += utf8proc_encode_char(kept[i], text + size);
    }
    const utf8proc_option_t options =
        UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD;
    int32_t folded[MOST_LABEL_SIZE * MOST_EXPANSION];
    const utf8proc_ssize_t room = sizeof folded / sizeof *folded;
    const utf8proc_ssize_t count = utf8proc_decompose(text, size, folded, room, options);
    return count > 0 && count <= room &&
           utf8proc_normalize_utf32(folded, count, options) == label->count &&
           memcmp(folded, kept, (size_t)label->count * sizeof *kept) == 0;
}

static bool is_ascii(const host_label *label) {
    return !holds_any(label, (const int32_t[]){0x80, 0x10FFFF, 0});
}

static bool has_reserved_hyphens(const host_label *label) {
    return point_at(label, 2) == '-' && point_at(label, 3) == '-';
}

static bool has_valid_characters(const host_label *label) {
    for (int i = 0; i < label->count; i++) {
        if (!is_allowed(label, i)) {
            return false;
        }
    }
    return label->count > 0 && label->points[0] != '-' && label->points[label->count - 1] != '-';
}

// The label's size in ASCII, or 0 if it is invalid. An "xn--" label is replaced by what it spells.
static int check_label(host_label *label) {
    if (!has_valid_characters(label)) {
        return 0;
    }
    if (is_ascii(label)) {
        const host_label code = *label;
        if (!has_reserved_hyphens(&code) || code.points[0] != 'x' || code.points[1] != 'n') {
            return code.count;
        }
        if (!punycode_decode(label, code.points + PREFIX_SIZE, code.count - PREFIX_SIZE) ||
            !has_valid_characters(label)) {
            return 0;
        }
    }
    const int size = PREFIX_SIZE + punycode_length(label);
    const bool valid = size <= MOST_LABEL_SIZE && !has_reserved_hyphens(label) &&
                       !(category_of(label->points[0]) & (CATEGORY(MN) | CATEGORY(MC))) &&
                       !(holds_any(label, ARABIC_DIGITS) && holds_any(label, EASTERN_DIGITS)) &&
                       is_stable(label);
    return valid ? size : 0;
}

// Whether the label may stand in a name that has right-to-left characters.
static bool keeps_direction(const host_label *label, bool *right_to_left) {
    const unsigned right = BIDI(R) | BIDI(AL);
    const unsigned numbers = BIDI(EN) | BIDI(AN);
    unsigned all = 0;
    unsigned last = 0;
    for (int i = 0; i < label->count; i++) {
        const unsigned direction = direction_of(label->points[i]);
        all |= direction;
        last = direction == BIDI(NSM) ? last : direction;
    }
    *right_to_left |= (all & (right | BIDI(AN))) != 0;
    const unsigned first = direction_of(label->points[0]);
    if (first & right) {
        return !(all & BIDI(L)) && last & (right | numbers) && (all & numbers) != numbers;
    }
    return first == BIDI(L) && !(all & (right | BIDI(AN))) && last & (BIDI(L) | BIDI(EN));
}

tl_status hostname_check(const char *text, size_t size) {
    host_label label = {0};
    int name_size = -1;
    bool right_to_left = false;
    bool directions_kept = true;
    for (size_t at = 0; at <= size;) {
        int32_t point = '.';
        at += at < size ? (size_t)utf8proc_iterate((const uint8_t *)text + at, -1, &point) : 1;
        if (point != '.' && point != 0x3002 && point != 0xFF0E && point != 0xFF61) {
            if (label.count == MOST_LABEL_SIZE) {
                return TL_ERR_INVALID;
            }
            label.points[label.count++] = point >= 'A' && point <= 'Z' ? point | 0x20 : point;
            continue;
        }
        const int label_size = check_label(&label);
        name_size += label_size + 1;
        if (label_size == 0 || name_size > MOST_NAME_SIZE) {
            return TL_ERR_INVALID;
        }
        directions_kept &= keeps_direction(&label, &right_to_left);
        label.count = 0;
    }
    return right_to_left && !directions_kept ? TL_ERR_INVALID : TL_OK;
}
