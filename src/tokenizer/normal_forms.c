// The four Unicode normal forms (UAX #15), from utf8proc's data for single characters and pairs.
// Its own loop takes quadratic time on a long run of combining marks, and forgets positions.
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "tokenizer/character_tables.h"
#include "tokenizer/rewrite.h"

enum { LONGEST_DECOMPOSITION = 18, CLASS_COUNT = 256, SHORT_RUN = 8 };

typedef struct unit {
    int32_t code;
    uint8_t class;
    uint8_t replaces;  // this many characters of the text
} unit;

// The decomposed characters since the last one that nothing reorders or composes across.
typedef struct segment {
    rewrite *job;
    bool composes;
    utf8proc_option_t decomposition;
    unit *units;
    size_t count;
    size_t capacity;
} segment;

// Both sorts are stable, since marks of one class must keep their order.
static void sort_few(unit *marks, size_t count) {
    for (size_t i = 1; i < count; i++) {
        const unit moved = marks[i];
        size_t at = i;
        for (; at > 0 && marks[at - 1].class > moved.class; at--) {
            marks[at] = marks[at - 1];
        }
        marks[at] = moved;
    }
}

static bool sort_many(unit *marks, size_t count) {
    unit *sorted = malloc(count * sizeof *sorted);
    if (!sorted) {
        return false;
    }
    size_t starts[CLASS_COUNT + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        starts[marks[i].class + 1]++;
    }
    for (size_t i = 1; i < CLASS_COUNT; i++) {
        starts[i] += starts[i - 1];
    }
    for (size_t i = 0; i < count; i++) {
        sorted[starts[marks[i].class]++] = marks[i];
    }
    memcpy(marks, sorted, count * sizeof *sorted);
    free(sorted);
    return true;
}

static tl_status order_marks(segment *self) {
    for (size_t start = 0, end = 0; start < self->count; start = ++end) {
        while (end < self->count && self->units[end].class != 0) {
            end++;
        }
        if (end - start <= SHORT_RUN) {
            sort_few(self->units + start, end - start);
        } else if (!sort_many(self->units + start, end - start)) {
            return FAIL_MEMORY(self->job->error);
        }
    }
    return TL_OK;
}

// Only marks, and Hangul's vowels and final consonants, compose with what is before them.
static bool may_follow(int32_t code) {
    return (code >= 0x1161 && code <= 0x1175) || (code >= 0x11A8 && code <= 0x11C2) ||
           character_is_mark(code);
}

static bool compose_pair(unit *starter, unit next) {
    int32_t pair[] = {starter->code, next.code};
    if (utf8proc_normalize_utf32(pair, 2, UTF8PROC_STABLE | UTF8PROC_COMPOSE) != 1) {
        return false;
    }
    starter->code = pair[0];
    starter->replaces += next.replaces;
    return true;
}

static void compose(segment *self) {
    unit *starter = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < self->count; i++) {
        const unit next = self->units[i];
        const unit *last = starter ? &self->units[kept - 1] : NULL;
        const bool reaches = last && (last == starter || last->class < next.class);
        if (reaches && may_follow(next.code) && compose_pair(starter, next)) {
            continue;
        }
        starter = next.class == 0 ? &self->units[kept] : starter;
        self->units[kept++] = next;
    }
    self->count = kept;
}

// As in `tokenizers`, origins go by position: marks that change places leave theirs behind.
static tl_status flush(segment *self) {
    rewrite *job = self->job;
    TRY(order_marks(self));
    if (self->composes) {
        compose(self);
    }
    for (size_t i = 0; i < self->count; i++) {
        const unit next = self->units[i];
        const bool inserted = next.replaces == 0 && job->done > 0;
        TRY(rewrite_put_character(job, next.code, job->done - inserted));
        for (size_t taken = 0; taken < next.replaces; taken++) {
            int32_t code = 0;
            job->done +=
                character_first(job->text.data + job->done, job->text.size - job->done, &code);
        }
    }
    self->count = 0;
    return TL_OK;
}

static tl_status decompose(segment *self, int32_t code) {
    int32_t parts[LONGEST_DECOMPOSITION] = {code};
    const bool known = character_is_normalizable(code);
    const utf8proc_ssize_t count =
        known
            ? utf8proc_decompose_char(code, parts, LONGEST_DECOMPOSITION, self->decomposition, NULL)
            : 1;
    if (!RESERVE(self->units, self->capacity, self->count + LONGEST_DECOMPOSITION)) {
        return FAIL_MEMORY(self->job->error);
    }
    for (utf8proc_ssize_t i = 0; i < count; i++) {
        const int class = known ? utf8proc_get_property(parts[i])->combining_class : 0;
        self->units[self->count++] = (unit){parts[i], (uint8_t) class, i == 0};
    }
    return TL_OK;
}

// Such a character is in every normal form, unless what follows composes with it.
static bool is_settled(int32_t code) {
    return code < 0x80 || !(character_is_normalizable(code) || may_follow(code));
}

static tl_status normalize(segment *self) {
    rewrite *job = self->job;
    int32_t before = BROKEN_CHARACTER;
    size_t before_at = 0;
    for (size_t at = 0, size = 0; at < job->text.size; before_at = at, at += size) {
        int32_t code = 0;
        size = character_next(job->text.data + at, job->text.size - at, &code);
        if (is_settled(code)) {
            TRY(self->count > 0 ? flush(self) : TL_OK);
            before = code;
            continue;
        }
        if (self->count == 0) {
            const bool has_base = before != BROKEN_CHARACTER;
            TRY(rewrite_keep(job, has_base ? before_at : at));
            TRY(has_base ? decompose(self, before) : TL_OK);
        }
        TRY(decompose(self, code));
    }
    return flush(self);
}

tl_status rewrite_normal_form(rewrite *job) {
    const stage_kind kind = job->step->kind;
    const bool compatibility = kind == STAGE_NFKC || kind == STAGE_NFKD;
    segment self = {.job = job,
                    .composes = kind == STAGE_NFC || kind == STAGE_NFKC,
                    .decomposition = UTF8PROC_DECOMPOSE | (compatibility ? UTF8PROC_COMPAT : 0)};
    const tl_status status = normalize(&self);
    free(self.units);
    return status;
}
