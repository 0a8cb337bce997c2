// A matrix times a few rows. A workgroup takes one panel, with a thread for each lane of each part.
#version 460
#include "common.glsl"
#include "product.glsl"

const int THREADS = LANES * GPU_ROW_OF_PANEL;
const int ROWS_THAT_FIT = 1024 / THREADS;
const int ROWS_AT_ONCE = ROWS < ROWS_THAT_FIT ? ROWS : ROWS_THAT_FIT;

shared vec4 lanes[ROWS_AT_ONCE][THREADS];

// Gives thread `r * 8 + part` the sum of row r's lanes.
vec4 add_lanes(vec4 sums[ROWS]) {
    vec4 total = vec4(0);
    UNROLLED(round, ROWS / ROWS_AT_ONCE) {
        UNROLLED(r, ROWS_AT_ONCE) {
            lanes[r][THREAD] = sums[round * ROWS_AT_ONCE + r];
        }
        barrier();
        const int own = (THREAD >> 3) - round * ROWS_AT_ONCE;
        if (own >= 0 && own < ROWS_AT_ONCE) {
            for (int lane = 0; lane < LANES; lane++) {
                total += lanes[own][lane * 8 + (THREAD & 7)];
            }
        }
        barrier();
    }
    return total;
}

void main() {
    const int first_row = GROUP.x * ROWS;
    const int panel = GROUP.y;
    const int part = THREAD & 7;
    if (!is_wanted(panel)) {
        return;
    }
    vec4 sums[ROWS];
    vec4 gate_sums[ROWS];
    sum_lane(CODING, job.by.panels, panel, part, THREAD >> 3, first_row, sums);
    if (GATE_CODING != 0) {
        sum_lane(GATE_CODING, job.gate.panels, panel, part, THREAD >> 3, first_row, gate_sums);
    }
    const vec4 sum = add_lanes(sums);
    const vec4 gate_sum = GATE_CODING != 0 ? add_lanes(gate_sums) : vec4(0);
    const int row = first_row + (THREAD >> 3);
    finish(THREAD >> 3 < ROWS && row < job.rows, sum, gate_sum, row, panel, part);
}
