// What the matrix and attention kernels share: a tile is some rows of sums, a panel wide, that stay
// in registers. Like all of this folder, it is included after one instruction set's lanes.h.
#ifndef KERNELS_VECTOR_TILE_H
#define KERNELS_VECTOR_TILE_H

#include "base/memory.h"
#include "base/sizes.h"
#include "kernels/kernels.h"

enum { PANEL_VECTORS = PANEL_ROWS / LANES };

// The bytes between the weights in use and those asked of memory, and the cache that they go to.
#if LANES == 16
// On Zen 5, far ahead and into the first level: 5 to 40% faster than the other choice.
enum { READ_AHEAD = 4096, READ_LOCALITY = 3 };
#else
// On Zen 3 the second level can have more requests open than the first: a fifth more bandwidth.
enum { READ_AHEAD = 1024, READ_LOCALITY = 2 };
#endif

typedef uint32_t words __attribute__((vector_size(4 * LANES)));

// Runs `statement` with the constant ROWS equal to `rows`, which is 1 to `most`.
#define ROWS_CASE(n, most, statement)                \
    case n:                                          \
        if ((n) <= (most)) {                         \
            enum { ROWS = (n) <= (most) ? (n) : 0 }; \
            statement;                               \
        }                                            \
        break;
#define WITH_CONSTANT_ROWS(rows, most, statement) \
    switch (rows) {                               \
        ROWS_CASE(1, most, statement)             \
        ROWS_CASE(2, most, statement)             \
        ROWS_CASE(3, most, statement)             \
        ROWS_CASE(4, most, statement)             \
        ROWS_CASE(5, most, statement)             \
        ROWS_CASE(6, most, statement)             \
        ROWS_CASE(7, most, statement)             \
        ROWS_CASE(8, most, statement)             \
        ROWS_CASE(9, most, statement)             \
        ROWS_CASE(10, most, statement)            \
        ROWS_CASE(11, most, statement)            \
        ROWS_CASE(12, most, statement)            \
        default:                                  \
            break;                                \
    }

// The rows of the next tile. The last two share what is left, since a thin tile wastes the core.
INLINE int tile_rows(int left, int most) {
    return left <= most ? left : MIN(most, (left + 1) / 2);
}

// Asks for `bytes` at `distance` from `start`, which may lie outside any allocation.
INLINE void read_ahead(const uint8_t *start, uintptr_t distance, size_t bytes) {
    UNROLLED (line, (int)DIVIDE_UP(bytes, CACHE_LINE)) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        __builtin_prefetch((const void *)((uintptr_t)start + distance + (size_t)line * CACHE_LINE),
                           0, READ_LOCALITY);
    }
}

// Of Q8_0 it loads the codes.
INLINE floats floats_load_as(block_type type, const uint8_t *from, int vector) {
    from += (size_t)vector * LANES * element_bytes(type);
    if (type == BLOCK_F32) {
        return floats_load((const float *)from);
    }
    if (type == BLOCK_Q8_0) {
        return floats_load_int8(from);
    }
    return type == BLOCK_F16 ? floats_load_f16(from) : floats_load_bf16(from);
}

INLINE void clear_tile(int rows, floats sums[][PANEL_VECTORS]) {
    UNROLLED (r, rows) {
        UNROLLED (v, PANEL_VECTORS) {
            sums[r][v] = floats_splat(0);
        }
    }
}

INLINE void store_tile(int rows, floats sums[][PANEL_VECTORS], float *out, size_t stride) {
    UNROLLED (r, rows) {
        UNROLLED (v, PANEL_VECTORS) {
            floats_store(out + r * stride + (size_t)v * LANES, sums[r][v]);
        }
    }
}

// Adds `columns` columns of a float panel, times each row of `inputs`, to the tile. A tile that
// would not fit the registers takes half of the panel's width at a time.
INLINE void accumulate_floats(block_type type, int rows, floats sums[][PANEL_VECTORS],
                              const uint8_t *panel, int columns, const float *inputs, size_t stride,
                              uintptr_t ahead) {
    const int width = (rows + 1) * PANEL_VECTORS < REGISTERS ? PANEL_VECTORS : PANEL_VECTORS / 2;
    UNROLLED (part, PANEL_VECTORS / width) {
        floats held[FLOAT_TILE_ROWS][PANEL_VECTORS];
        UNROLLED (r, rows) {
            UNROLLED (v, width) {
                held[r][v] = sums[r][part * width + v];
            }
        }
        const uint8_t *from = panel;
        for (int column = 0; column < columns; column++) {
            if (part == 0) {
                read_ahead(from, ahead, PANEL_ROWS * element_bytes(type));
            }
            floats weights[PANEL_VECTORS];
            UNROLLED (v, width) {
                weights[v] = floats_load_as(type, from, part * width + v);
            }
            UNROLLED (r, rows) {
                const floats input = floats_splat(inputs[r * stride + column]);
                UNROLLED (v, width) {
                    held[r][v] = floats_fma(weights[v], input, held[r][v]);
                }
            }
            from += PANEL_ROWS * element_bytes(type);
        }
        UNROLLED (r, rows) {
            UNROLLED (v, width) {
                sums[r][part * width + v] = held[r][v];
            }
        }
        if (LANES == 4 && width < PANEL_VECTORS) {
            // Otherwise GCC for Arm keeps this half in registers and spills the other.
            __asm__("" : : "r"(sums) : "memory");
        }
    }
}

#endif
