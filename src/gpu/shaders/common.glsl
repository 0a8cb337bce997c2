// What every shader starts with: views of memory, and steps on four neighbouring values.
//
// A row's bits must not depend on the shader or the constants that its batch leads to. So no
// subgroup operation is used, and spirv.c tells the driver to compute each float as it is written.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_spirv_intrinsics : require

#include "interface.h"

#define VIEW(bytes) layout(buffer_reference, std430, buffer_reference_align = bytes)
#define READING(name, type, bytes) VIEW(bytes) readonly buffer name { type at[]; }
#define WRITING(name, type, bytes) VIEW(bytes) buffer name { type at[]; }

READING(in_int, int, 4);
READING(in_uint, uint, 4);
READING(in_uvec2, uvec2, 8);
READING(in_uvec4, uvec4, 16);
READING(in_float, float, 4);
READING(in_vec2, vec2, 8);
READING(in_vec4, vec4, 16);
READING(in_address, uint64_t, 8);
WRITING(out_byte, uint8_t, 1);
WRITING(out_short, uint16_t, 2);
WRITING(out_uint, uint, 4);
WRITING(out_uvec4, uvec4, 16);
WRITING(out_float, float, 4);
WRITING(out_vec4, vec4, 16);

#define THREAD int(gl_LocalInvocationIndex)
#define GROUP ivec3(gl_WorkGroupID)
#define DIVIDE_UP(a, b) (((a) + (b) - 1) / (b))
#define UNROLLED(i, count) [[unroll]] for (int i = 0; i < (count); i++)

// OpSDot, which older compilers have no name for. Format 0 is four signed bytes in a word.
spirv_instruction(capabilities = [6018, 6019], id = 4450)
int packed_dot(uint a, uint b, spirv_literal const int format);

int dot_bytes(uint a, uint b) {
    return packed_dot(a, b, 0);
}

uint64_t element_at(uint64_t start, int index, int bytes) {
    return start + uint64_t(uint(index)) * uint(bytes);
}

// Elements `first` and the next three of a row of `width` floats. Those past its end are 0.
vec4 load_four(uint64_t row, int first, int width) {
    if (width % 4 == 0) {
        const vec4 four = in_vec4(row).at[min(first, width - 4) >> 2];
        return first < width ? four : vec4(0);
    }
    vec4 four = vec4(0);
    UNROLLED(i, 4) {
        if (first + i < width) {
            four[i] = in_float(row).at[first + i];
        }
    }
    return four;
}

void store_four(uint64_t row, int first, int width, vec4 four) {
    if (width % 4 == 0 && first < width) {
        out_vec4(row).at[first >> 2] = four;
        return;
    }
    UNROLLED(i, 4) {
        if (first + i < width) {
            out_float(row).at[first + i] = four[i];
        }
    }
}

vec4 four_halves(uvec2 bits) {
    return vec4(unpackHalf2x16(bits.x), unpackHalf2x16(bits.y));
}

ivec4 four_signed_bytes(uint word) {
    return ivec4(uvec4(word) << uvec4(24, 16, 8, 0)) >> 24;
}

// Four neighbours of an array of floats, or of signed bytes, not yet widened.
uvec4 load_elements(int coding, uint64_t array, int index) {
    const int bits = coding & CODING_BITS;
    if (bits == 32) {
        return in_uvec4(array).at[index];
    }
    if (bits == 16) {
        return uvec4(in_uvec2(array).at[index], 0, 0);
    }
    return uvec4(in_uint(array).at[index], 0, 0, 0);
}

vec4 widen_elements(int coding, uvec4 raw) {
    const int bits = coding & CODING_BITS;
    if ((coding & CODING_BRAIN_FLOAT) != 0) {
        return uintBitsToFloat(raw.xxyy << uvec4(16, 0, 16, 0) & 0xFFFF0000u);
    }
    if (bits == 32) {
        return uintBitsToFloat(raw);
    }
    return bits == 16 ? four_halves(raw.xy) : vec4(four_signed_bytes(raw.x));
}

// Some drivers' own tanh is coarse, or gives NaN for large arguments.
vec4 hyperbolic_tangent(vec4 x) {
    const vec4 power = exp(clamp(x * -2, -60, 60));
    return (1 - power) / (1 + power);
}

vec4 capped(vec4 x, float cap) {
    const vec4 inside = x * (1 / cap);
    return hyperbolic_tangent(inside) * cap;
}

// Magnitudes are compared as integers, so that a NaN among the values reaches their scale.
uint magnitude_bits(float x) {
    return floatBitsToUint(x) & 0x7FFFFFFFu;
}

// What turns values into codes within +-127.
float coding_factor(float largest) {
    return largest > 1e-30 ? 127 / largest : 0;
}
