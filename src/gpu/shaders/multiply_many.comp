// A matrix times the rows of a prompt. A workgroup takes a tile of several panels and many rows,
// whose threads read the same slices at the same time and so share them in the nearest cache.
#version 460
#include "common.glsl"
#include "product.glsl"

void sum_lanes(int coding, uint64_t panels, int panel, int part, int first_row,
               out vec4 totals[ROWS]) {
    UNROLLED(r, ROWS) {
        totals[r] = vec4(0);
    }
    [[dont_unroll]] for (int lane = 0; lane < min(LANES, SLICES); lane++) {
        vec4 sums[ROWS];
        sum_lane(coding, panels, panel, part, lane, first_row, sums);
        UNROLLED(r, ROWS) {
            totals[r] += sums[r];
        }
    }
}

void main() {
    const int part = THREAD & 7;
    const int panel = GROUP.y * GPU_TILE_PANELS + (THREAD >> 3) % GPU_TILE_PANELS;
    const int first_row = (GROUP.x * GPU_TILE_GROUPS + (THREAD >> 3) / GPU_TILE_PANELS) * ROWS;
    const bool live = is_wanted(panel) && first_row < job.rows;
    vec4 sums[ROWS];
    vec4 gate_sums[ROWS];
    if (live) {
        sum_lanes(CODING, job.by.panels, panel, part, first_row, sums);
        if (GATE_CODING != 0) {
            sum_lanes(GATE_CODING, job.gate.panels, panel, part, first_row, gate_sums);
        }
    }
    UNROLLED(r, ROWS) {
        finish(live && first_row + r < job.rows, sums[r], gate_sums[r], first_row + r, panel, part);
    }
}
