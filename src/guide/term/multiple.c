// Decimal numbers that are multiples of something. The state is a remainder, and its shortest way
// to an end is found by arithmetic, so a large modulus costs no more than a small one.
#include "base/sizes.h"
#include "guide/term/nodes.h"

enum { SURE_DIGITS = 10 };  // this many reach every remainder of a 32-bit modulus

typedef struct progress {
    uint32_t modulus;
    uint32_t remainder;  // of the digits so far, read as an integer
    uint32_t places;
    uint32_t phase;  // 0 before the point, then 1 + the digits after it that count
} progress;

// Whether some `digits` more digits give a multiple, if `places` zeros then follow.
static bool can_finish(const progress *at, uint32_t digits, uint32_t places) {
    uint64_t modulus = at->modulus;
    for (uint32_t i = 0; i < MIN(places, 32); i++) {
        modulus /= modulus % 2 == 0 ? 2 : 1;
        modulus /= modulus % 5 == 0 ? 5 : 1;
    }
    uint64_t shifted = at->remainder % modulus;
    uint64_t room = 1;
    for (uint32_t i = 0; i < digits; i++) {
        shifted = shifted * 10 % modulus;
        room *= 10;
    }
    return (modulus - shifted) % modulus < room;
}

static distance fewest_bytes(const progress *at) {
    const uint32_t left = at->places - (at->phase > 0 ? at->phase - 1 : 0);
    for (uint32_t digits = 0; digits <= SURE_DIGITS; digits++) {
        // Before the point, digits of a fraction do no better than whole ones, and cost one more.
        if (at->phase == 0 ? can_finish(at, digits, left)
                           : digits <= left && can_finish(at, digits, left - digits)) {
            return digits;
        }
    }
    return DISTANCE_NONE;
}

static term term_of(terms *self, const progress *at) {
    const distance bytes = fewest_bytes(at);
    if (bytes == DISTANCE_NONE) {
        return TERM_NOTHING;
    }
    byte_bits first = {{0}};
    distance step = 1;
    for (int digit = '0'; digit <= '9'; digit++) {
        byte_bits_add(&first, (uint8_t)digit);
        step = MAX(step, byte_distance(self, (uint8_t)digit));
    }
    if (at->phase == 0) {
        byte_bits_add(&first, '-');
        byte_bits_add(&first, '.');
    }
    const node made = {NODE_MULTIPLE,
                       bytes == 0 ? NODE_ACCEPTS : 0,
                       .a = at->modulus,
                       .b = at->remainder,
                       .c = at->places << 16 | at->phase,
                       .longest = TERM_UNBOUNDED,
                       .shortest = bytes * step,
                       .first = byte_set_of(self, &first)};
    return node_add(self, &made);
}

term term_multiple(terms *self, uint32_t modulus, uint16_t places) {
    return term_of(self, &(progress){modulus, 0, MIN(places, UINT16_MAX - 1), 0});
}

term multiple_derive(terms *self, term t, uint8_t byte) {
    const node *it = &self->nodes[t];
    progress at = {it->a, it->b, it->c >> 16, it->c & UINT16_MAX};
    if (byte == '.') {
        at.phase = 1;
    } else if (at.phase > at.places) {
        return byte == '0' ? t : TERM_NOTHING;
    } else if (byte != '-') {
        at.remainder = (uint32_t)(((uint64_t)at.remainder * 10 + byte - '0') % at.modulus);
        at.phase += at.phase > 0;
    }
    return term_of(self, &at);
}
