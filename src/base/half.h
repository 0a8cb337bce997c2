// 16-bit floats, converted with the results of the hardware instructions.
#ifndef BASE_HALF_H
#define BASE_HALF_H

#include <stdint.h>
#include <string.h>

static inline float float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t float_to_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

// From bytes of any alignment.
static inline uint16_t load_half(const uint8_t *bytes) {
    uint16_t bits;
    memcpy(&bits, bytes, sizeof bits);
    return bits;
}

static inline float float_from_bf16(uint16_t bits) {
    return float_from_bits((uint32_t)bits << 16);
}

static inline float float_from_f16(uint16_t bits) {
    const uint32_t sign = (uint32_t)(bits & 0x8000) << 16;
    const uint32_t rest = bits & 0x7FFF;
    if (rest < 0x0400) {  // subnormal: a count of 2^-24
        return float_from_bits(sign | float_to_bits((float)rest * 0x1p-24F));
    }
    const uint32_t exponent_shift = rest < 0x7C00 ? 127 - 15 : 255 - 31;
    return float_from_bits(sign | ((rest << 13) + (exponent_shift << 23)));
}

// Rounds to nearest, ties to even.
static inline uint16_t float_to_f16(float value) {
    const uint32_t sign = (float_to_bits(value) >> 16) & 0x8000;
    const uint32_t rest = float_to_bits(value) & 0x7FFFFFFF;
    if (rest >= float_to_bits(65520.0F)) {
        return (uint16_t)(sign | (rest > 0x7F800000 ? 0x7E00 : 0x7C00));
    }
    if (rest < float_to_bits(0x1p-14F)) {  // beside 0.5, the last place of a float is 2^-24
        return (uint16_t)(sign | (float_to_bits(float_from_bits(rest) + 0.5F) & 0x07FF));
    }
    const uint32_t rounded = rest + 0x0FFF + ((rest >> 13) & 1);
    return (uint16_t)(sign | ((rounded >> 13) - ((127 - 15) << 10)));
}

#endif
