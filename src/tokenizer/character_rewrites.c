// The stages that rewrite each character on its own. Broken UTF-8 stays as it is.
#include <utf8proc.h>

#include "base/sizes.h"
#include "tokenizer/character_tables.h"
#include "tokenizer/rewrite.h"

// What a character becomes.
typedef struct image {
    size_t count;
    int32_t codes[3];
} image;

static image unless(bool dropped, int32_t code) {
    return (image){!dropped, {code}};
}

// Of all characters, only the dotted capital I has two in its lower case.
static image lower_case(int32_t code) {
    return code == 0x130 ? (image){2, {'i', 0x307}} : (image){1, {utf8proc_tolower(code)}};
}

static image without_marks(int32_t code) {
    return unless(character_is_mark(code), code);
}

static image without_nonspacing(int32_t code) {
    return unless(character_is_nonspacing(code), code);
}

static image cleaned_for_bert(int32_t code) {
    return unless(character_is_control(code), character_is_space(code) ? ' ' : code);
}

static image cleaned_for_translation(int32_t code) {
    static const int32_t dropped[] = {0x1,  0x9,  0xB,  0xC,  0xE,  0x20,
                                      0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0};
    static const int32_t spaces[] = {0x9,    0xE,    0x1680, 0x1681, 0x200B, 0x2010, 0x2028,
                                     0x202A, 0x2581, 0x2582, 0xFEFF, 0xFF00, 0xFFFD, 0xFFFE};
    return unless(character_within(code, dropped, COUNT_OF(dropped)),
                  character_within(code, spaces, COUNT_OF(spaces)) ? ' ' : code);
}

static image with_ideographs_apart(int32_t code) {
    static const int32_t ideographs[] = {0x3400,  0x4DC0,  0x4E00,  0xA000,  0xF900,
                                         0xFB00,  0x20000, 0x2A6E0, 0x2A700, 0x2B820,
                                         0x2B920, 0x2CEB0, 0x2F800, 0x2FA20};
    return character_within(code, ideographs, COUNT_OF(ideographs)) ? (image){3, {' ', code, ' '}}
                                                                    : (image){1, {code}};
}

static image (*const images[])(int32_t code) = {
    [STAGE_LOWERCASE] = lower_case,
    [STAGE_STRIP_MARKS] = without_marks,
    [STAGE_STRIP_NONSPACING] = without_nonspacing,
    [STAGE_BERT_CLEAN] = cleaned_for_bert,
    [STAGE_NMT_CLEAN] = cleaned_for_translation,
    [STAGE_SPACE_IDEOGRAPHS] = with_ideographs_apart,
};

tl_status rewrite_characters(rewrite *job) {
    image (*const image_of)(int32_t code) = images[job->step->kind];
    for (size_t at = 0, size = 0; at < job->text.size; at += size) {
        int32_t code = 0;
        size = character_next(job->text.data + at, job->text.size - at, &code);
        const image result = code == BROKEN_CHARACTER ? (image){1, {code}} : image_of(code);
        if (result.count == 1 && result.codes[0] == code) {
            continue;
        }
        TRY(rewrite_keep(job, at));
        for (size_t i = 0; i < result.count; i++) {
            TRY(rewrite_put_character(job, result.codes[i], at));
        }
        job->done = at + size;
    }
    return TL_OK;
}
