// A map is the size of a trie, the trie (a double array, as darts-clone lays it out), and the
// replacements that its leaves point to, each ended by a NUL.
#include "tokenizer/character_map.h"

#include <utf8proc.h>

#include "base/sizes.h"
#include "format/cursor.h"
#include "tokenizer/characters.h"
#include "tokenizer/rewrite.h"

enum {
    UNIT_BYTES = 4,
    LONGEST_GRAPHEME = 5,  // `tokenizers` takes a longer one a character at a time
    LONGEST_KEY = 64,      // a trie from a file may hold a cycle
};

typedef struct character_map {
    const uint8_t *units;
    size_t unit_count;
    const char *replacements;
    size_t size;
} character_map;

typedef struct rule {
    size_t key_size;  // 0 if there is no rule
    const char *replacement;
} rule;

static character_map lay_out(const char *bytes, size_t size) {
    cursor reader = {.next = (const uint8_t *)bytes, .left = size};
    const size_t unit_count = cursor_unsigned(&reader, UNIT_BYTES) / UNIT_BYTES;
    const uint8_t *units = cursor_take(&reader, unit_count, UNIT_BYTES);
    return (character_map){units, units ? unit_count : 0, (const char *)reader.next, reader.left};
}

tl_status character_map_add(stage_list *stages, stage_kind kind, fragment map, tl_error *error) {
    if (map.size == 0) {
        return TL_OK;
    }
    const character_map parts = lay_out(map.data, map.size);
    if (parts.unit_count == 0 || valid_prefix(parts.replacements, parts.size) < parts.size) {
        return FAIL(error, TL_ERR_FORMAT, "the precompiled character map is damaged");
    }
    return stage_list_add(stages, (stage){.kind = kind, .text = map.data, .text_size = map.size},
                          error);
}

// Beyond the trie lies a unit that matches no byte and points to no replacement.
static uint32_t unit_at(const character_map *map, size_t index) {
    uint32_t unit = UINT32_MAX;
    if (index < map->unit_count) {
        memcpy(&unit, map->units + index * UNIT_BYTES, sizeof unit);
    }
    return unit;
}

static size_t offset_of(uint32_t unit) {
    return (size_t)(unit >> 10) << (unit & 0x200 ? 8 : 0);
}

static bool inside_character(const char *text, size_t size, size_t at) {
    return at < size && (text[at] & 0xC0) == 0x80;
}

// The shortest or longest key that starts `text`. No rule may cut a character in two.
static rule find_rule(const character_map *map, const char *text, size_t size, bool longest) {
    rule found = {0};
    size_t node = offset_of(unit_at(map, 0));
    for (size_t i = 0; i < MIN(size, LONGEST_KEY) && text[i] && (longest || !found.key_size); i++) {
        node ^= (uint8_t)text[i];
        const uint32_t unit = unit_at(map, node);
        if ((unit & 0x800000FFU) != (uint8_t)text[i]) {
            break;
        }
        node ^= offset_of(unit);
        const size_t start = unit & 0x100 ? unit_at(map, node) & INT32_MAX : SIZE_MAX;
        if (start < map->size && !inside_character(map->replacements, map->size, start) &&
            !inside_character(text, size, i + 1)) {
            found = (rule){i + 1, map->replacements + start};
        }
    }
    return found;
}

// New characters take the origins of the old ones in turn, and any more share the last.
static tl_status replace(rewrite *job, size_t start, size_t end, const char *replacement) {
    TRY(rewrite_keep(job, start));
    int32_t code = 0;
    for (size_t left = strlen(replacement), size = 0; left > 0; replacement += size, left -= size) {
        size = character_next(replacement, left, &code);
        TRY(rewrite_put(job, replacement, size, MIN(start, end - 1)));
        start += start < end ? character_next(job->text.data + start, end - start, &code) : 0;
    }
    job->done = end;
    return TL_OK;
}

static tl_status map_span(rewrite *job, const character_map *map, size_t start, size_t end,
                          bool longest) {
    const char *text = job->text.data;
    for (size_t at = start, size = 0; at < end; at += size) {
        int32_t code = 0;
        size = character_next(text + at, end - at, &code);
        const rule found = find_rule(map, text + at, longest ? end - at : size, longest);
        if (found.key_size > 0) {
            size = MAX(size, found.key_size);
            TRY(replace(job, at, at + size, found.replacement));
        }
    }
    return TL_OK;
}

tl_status rewrite_prefixes_by_map(rewrite *job) {
    const character_map map = lay_out(job->step->text, job->step->text_size);
    return map_span(job, &map, 0, job->text.size, true);
}

// Broken UTF-8, and the unassigned codes that UAX #29 counts as controls, which utf8proc does not.
static bool stands_alone(int32_t code) {
    static const int32_t reserved[] = {0x2065,  0x2066,  0xFFF0,  0xFFF9,  0xE0000,
                                       0xE0020, 0xE0080, 0xE0100, 0xE01F0, 0xE1000};
    return code == BROKEN_CHARACTER || character_within(code, reserved, COUNT_OF(reserved));
}

static size_t grapheme_end(fragment text, size_t start) {
    int32_t state = 0;
    int32_t before = 0;
    size_t end = start + character_next(text.data + start, text.size - start, &before);
    while (end < text.size && !stands_alone(before)) {
        int32_t code = 0;
        const size_t size = character_next(text.data + end, text.size - end, &code);
        const bool both_plain = before < 0x80 && code < 0x80 && before != '\r';
        if (both_plain || stands_alone(code) ||
            utf8proc_grapheme_break_stateful(before, code, &state)) {
            break;
        }
        before = code;
        end += size;
    }
    return end;
}

// As in `tokenizers`, the shortest key that starts a short grapheme replaces all of it.
tl_status rewrite_graphemes_by_map(rewrite *job) {
    const character_map map = lay_out(job->step->text, job->step->text_size);
    for (size_t start = 0, end = 0; start < job->text.size; start = end) {
        end = grapheme_end(job->text, start);
        const size_t size = end - start;
        const rule found = size <= LONGEST_GRAPHEME
                               ? find_rule(&map, job->text.data + start, size, false)
                               : (rule){0};
        if (found.key_size > 0) {
            TRY(replace(job, start, end, found.replacement));
        } else if (size > 1) {
            TRY(map_span(job, &map, start, end, false));
        }
    }
    return TL_OK;
}
