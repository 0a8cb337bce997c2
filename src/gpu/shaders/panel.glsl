// Reads the panels of kernels/panel.h. A thread takes four neighbouring rows of one: its `part`.

bool has(int coding, int flag) {
    return (coding & flag) != 0;
}

bool is_quantized(int coding) {
    return (coding & CODING_BITS) <= 8;
}

int groups_of(int coding) {
    return has(coding, CODING_TWO_GROUPS) ? 2 : 1;
}

int head_bytes(int coding) {
    return has(coding, CODING_MINIMA) ? 128 : 64;
}

int factor_bytes(int coding) {
    const int kinds = has(coding, CODING_MINIMA) && !has(coding, CODING_SHARED_FACTORS) ? 2 : 1;
    return has(coding, CODING_FACTORS) ? kinds * groups_of(coding) * 32 : 0;
}

int body_bytes(int coding) {
    return factor_bytes(coding) + (coding & CODING_BITS) * 128;
}

int slice_bytes(int coding) {
    return head_bytes(coding) / (has(coding, CODING_FACTORS) ? 8 : 1) + body_bytes(coding);
}

int panel_bytes(int coding, int columns) {
    const int floats = columns * (coding & CODING_BITS) * 4;
    return is_quantized(coding) ? columns / 32 * slice_bytes(coding) : floats;
}

// A part of a slice as it lies in memory.
struct packed_slice {
    uvec4 planes[8];
    uvec2 scales;
    uvec2 minima;
    uint scale_factors[2];
    uint minimum_factors[2];
};

packed_slice load_slice(int coding, uint64_t panel, int slice, int part) {
    const int within = has(coding, CODING_FACTORS) ? slice & 7 : 0;
    const uint64_t head = element_at(panel, slice - within, slice_bytes(coding));
    const uint64_t body = element_at(head + head_bytes(coding), within, body_bytes(coding));
    packed_slice raw;
    UNROLLED(plane, 8) {
        if (plane < (coding & CODING_BITS)) {
            raw.planes[plane] = in_uvec4(body + factor_bytes(coding)).at[plane * 8 + part];
        }
    }
    raw.scales = in_uvec2(head).at[part];
    if (has(coding, CODING_MINIMA)) {
        raw.minima = in_uvec2(head).at[8 + part];
    }
    UNROLLED(group, 2) {
        if (has(coding, CODING_FACTORS) && group < groups_of(coding)) {
            const uint word = in_uint(body).at[group * 8 + part];
            const int minima = factor_bytes(coding) / 8 + group * 8 + part;
            const bool one_byte = has(coding, CODING_SHARED_FACTORS);
            raw.scale_factors[group] = one_byte ? word & 0x0F0F0F0Fu : word;
            if (has(coding, CODING_MINIMA)) {
                raw.minimum_factors[group] =
                    one_byte ? word >> 4 & 0x0F0F0F0Fu : in_uint(body).at[minima];
            }
        }
    }
    return raw;
}

// A `piece` of kernels/panel.h.
uvec4 piece(uvec4 plane, int from, int width, int to) {
    return plane >> (from - to) & 0x01010101u * (((1u << width) - 1) << to);
}

// QUAD_PIECES of kernels/panel.h.
uvec4 unsigned_quad(int bits, uvec4 planes[8], int quad) {
    if (bits == 2) {
        return piece(planes[quad / 4], quad % 4 * 2, 2, 0);
    }
    if (bits == 3) {
        return quad < 6 ? piece(planes[quad / 2], quad % 2 * 3, 3, 0)
                        : piece(planes[quad % 2], 6, 2, 0) | piece(planes[2], quad, 1, 2);
    }
    if (bits == 4) {
        return piece(planes[quad % 4], quad / 4 * 4, 4, 0);
    }
    if (quad < bits) {
        return piece(planes[quad], 0, bits, 0);
    }
    if (bits == 5) {
        const uvec4 last = piece(planes[3], 7, 1, 3) | piece(planes[4], 7, 1, 4);
        const uvec4 high = quad == 7 ? last : piece(planes[(quad + 6) % 8], 5, 2, 3);
        return piece(planes[(quad + 3) % 8], 5, 3, 0) | high;
    }
    const int first = quad % 2 * 3;
    return piece(planes[first], 6, 2, 0) | piece(planes[first + 1], 6, 2, 2) |
           piece(planes[first + 2], 6, 2, 4);
}

// IQ4_LEVELS of format/unpack.h, four to a word, for each byte of `codes`.
uvec4 levels_of(uvec4 codes) {
    uvec4 levels = uvec4(0);
    UNROLLED(i, 4) {
        const uvec4 code = codes >> 8 * i;
        const bvec4 odd = notEqual(code & 4, uvec4(0));
        const uvec4 word = mix(mix(uvec4(0xBFAD9881u), uvec4(0xF6EADDCFu), odd),
                               mix(uvec4(0x26190D01u), uvec4(0x71594535u), odd),
                               notEqual(code & 8, uvec4(0)));
        levels |= (word >> (code & 3) * 8 & 255) << 8 * i;
    }
    return levels;
}

// Four columns of each of the part's rows, as signed bytes from which zero_of is still to be taken.
uvec4 quad_of(int coding, packed_slice raw, int quad) {
    const uvec4 codes = unsigned_quad(coding & CODING_BITS, raw.planes, quad);
    if (has(coding, CODING_LEVELS)) {
        return levels_of(codes);
    }
    return (coding & CODING_BITS) == 8 ? codes ^ 0x80808080u : codes;
}

int zero_of(int coding) {
    const int bits = coding & CODING_BITS;
    return has(coding, CODING_CENTRED) && bits < 8 ? 1 << (bits - 1) : 0;
}

vec4 with_factors(int coding, uvec2 halves, uint factors) {
    const vec4 scaled = four_halves(halves) * vec4(four_signed_bytes(factors));
    return has(coding, CODING_FACTORS) ? scaled : four_halves(halves);
}

vec4 scales_of(int coding, packed_slice raw, int group) {
    return with_factors(coding, raw.scales, raw.scale_factors[group]);
}

vec4 minima_of(int coding, packed_slice raw, int group) {
    return with_factors(coding, raw.minima, raw.minimum_factors[group]);
}

// One column of a float panel.
vec4 load_column(int coding, uint64_t panel, int column, int part) {
    return widen_elements(coding, load_elements(coding, panel, column * 8 + part));
}
