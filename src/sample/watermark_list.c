// The first steps of torch.randperm on a CPU: a Fisher-Yates shuffle from the front, driven by the
// Mersenne Twister MT19937 (Matsumoto and Nishimura 1998).
#include "sample/watermark_list.h"

#include "base/sizes.h"
#include "sample/blocks.h"

enum { STATE_WORDS = 624, MIDDLE_WORD = 397 };

// The second half of `sequence` is made from the first, so no index has to wrap around.
typedef struct twister {
    uint32_t sequence[2 * STATE_WORDS];
    uint32_t draws[STATE_WORDS];
} twister;

static void twister_start(twister *self, uint32_t seed) {
    for (uint32_t i = 0; i < STATE_WORDS; i++) {
        self->sequence[i] = seed;
        seed = 1812433253U * (seed ^ seed >> 30) + i + 1;
    }
}

static void twister_refill(twister *self) {
    for (size_t i = 0; i < STATE_WORDS; i++) {
        const uint32_t joined =
            (self->sequence[i] & 0x80000000U) | (self->sequence[i + 1] & 0x7FFFFFFFU);
        uint32_t word =
            self->sequence[i + MIDDLE_WORD] ^ joined >> 1 ^ (-(joined & 1) & 0x9908B0DFU);
        self->sequence[i + STATE_WORDS] = word;
        word ^= word >> 11;
        word ^= word << 7 & 0x9D2C5680U;
        word ^= word << 15 & 0xEFC60000U;
        self->draws[i] = word ^ word >> 18;
    }
    memcpy(self->sequence, self->sequence + STATE_WORDS, sizeof self->sequence / 2);
}

// transformers seeds with key * previous modulo 2^64 - 1, and torch keeps the low 32 bits. Under
// that modulus, a product with 2^32 is a rotation and a carry out of a sum comes back in as 1.
static uint32_t seed_of(uint64_t key, uint32_t previous) {
    const uint64_t low = (key & UINT32_MAX) * previous;
    const uint64_t high = (key >> 32) * previous;
    uint64_t sum = low + (high << 32 | high >> 32);
    sum += sum < low;
    return sum == UINT64_MAX ? 0 : (uint32_t)sum;
}

bool green_list_allocate(green_list *self, size_t vocabulary_size, arena *memory) {
    *self = (green_list){
        .vocabulary_size = vocabulary_size,
        .is_green = arena_allocate(memory, DIVIDE_UP(vocabulary_size, LANES), LANES),
        .places = arena_allocate(memory, vocabulary_size, sizeof *self->places),
    };
    return self->is_green && self->places;
}

// Step i settles place i for good, so the steps after the last green place are not needed.
static void shuffle(green_list *self) {
    const uint32_t size = (uint32_t)self->vocabulary_size;
    uint8_t *is_green = self->is_green;
    uint32_t *places = self->places;
    memset(is_green, 0, size);
    memset(places, 0, size * sizeof *places);
    twister random;
    twister_start(&random, self->seed);
    for (uint32_t first = 0; first < self->count; first += STATE_WORDS) {
        twister_refill(&random);
        const uint32_t end = (uint32_t)MIN(first + STATE_WORDS, self->count);
        for (uint32_t place = first; place < end; place++) {
            const uint32_t other = place + random.draws[place - first] % (size - place);
            is_green[places[other] ^ other] = 1;
            places[other] = places[place] ^ place ^ other;
        }
    }
}

void green_list_make(green_list *self, const tl_watermark *watermark, tl_token previous) {
    const uint32_t seed = seed_of(watermark->key, (uint32_t)previous);
    const size_t count = (size_t)((double)self->vocabulary_size * watermark->gamma);
    if (seed != self->seed || count != self->count) {
        self->seed = seed;
        self->count = count;
        shuffle(self);
    }
}
