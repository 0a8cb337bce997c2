// Attention over one span of one KV head, for up to QUERIES of a tile's queries.
//
// Both halves are the same product. 64 threads take a strip: a page of keys, or 32 elements of the
// values. Each reads four neighbours in every eighth line of it, and the eight shares are added.
#version 460
#include "common.glsl"
#include "page.glsl"
#include "turn.glsl"

layout(constant_id = HEADS_AT_ONCE) const int QUERIES = 1;
layout(local_size_x = GPU_THREADS) in;
layout(push_constant) uniform block { attend_arguments job; };

#define TILE in_tile(job.list.tiles).at[GROUP.z]
#define QUARTER (THREAD >> 6)
#define SHARE (THREAD >> 3 & 7)
#define COLUMN (THREAD & 127)

const int PAIRS = DIVIDE_UP(QUERIES, 2);
const int CHUNKS = DIVIDE_UP(MEMBERS, QUERIES);
const int KEY_LINES = PADDED / 8;
const int VALUE_LINES = GPU_SPAN / 8;

shared float queries[PADDED][QUERIES];
shared float weights[GPU_SPAN][QUERIES];
shared vec4 shares[2][GPU_THREADS];
shared float sixteenths[QUERIES][16];

int head;
int kind;
int start;  // the span's first entry
int first_query;
int query_count;
uint64_t pages[4];

// Queries past the last repeat it, and their results are dropped.
int row_of(int query) {
    return min(first_query + query, query_count - 1) / MEMBERS;
}

int head_of(int query) {
    return head * MEMBERS + min(first_query + query, query_count - 1) % MEMBERS;
}

uint64_t partial_of(int query) {
    return partial_at(job.list, TILE.first + row_of(query), GROUP.x, head_of(query));
}

bool is_live(int query) {
    return query < QUERIES && first_query + query < query_count;
}

// Half of the threads get the sum for their COLUMN of one query of the pair, and half the other's.
float add_shares(vec4 sums[QUERIES], int pair) {
    barrier();
    shares[0][THREAD] = sums[pair * 2];
    shares[1][THREAD] = sums[min(pair * 2 + 1, QUERIES - 1)];
    barrier();
    const int first = (COLUMN >> 5) * 64 + (COLUMN >> 2 & 7);
    float total = 0;
    UNROLLED(share, 8) {
        total += shares[THREAD >> 7][first + share * 8][COLUMN & 3];
    }
    return total;
}

void gather_queries() {
    const int row = TILE.views[kind][row_of(RUN)].row;
    const uint64_t query = element_at(job.queries, row * HEADS + head_of(RUN), HEAD_SIZE * 4);
    float turned[STRIPS];
    turn_head(in_float(query), job.turning, kind == FAR, row, turned);
    UNROLLED(strip, STRIPS) {
        const float scaled = turned[strip] * job.scale;
        if (RUN < QUERIES) {
            queries[strip * 32 + LANE][RUN] = scaled;
        }
    }
    barrier();
}

uint64_t keys_of(int strip) {
    const uint64_t page = QUARTER < 2 ? (QUARTER == 0 ? pages[0] : pages[1])
                                      : (QUARTER == 2 ? pages[2] : pages[3]);
    return strip_at(page, head, kind == FAR && PARTS == 3 ? GROUPED_KEYS : KEYS, strip);
}

uint64_t values_of(int line, int round) {
    return strip_at(pages[line / 4], head, VALUES, min(round * 4 + QUARTER, STRIPS - 1));
}

uvec4 load_line(uint64_t strip, int line) {
    return load_elements(CODING, strip, line % 4 * 64 + (THREAD & 63));
}

void load_values(int round, out uvec4 raw[VALUE_LINES]) {
    UNROLLED(line, VALUE_LINES) {
        raw[line] = load_line(values_of(line, round), line);
    }
}

void score(uvec4 keys[KEY_LINES], out vec4 sums[QUERIES]) {
    UNROLLED(q, QUERIES) {
        sums[q] = vec4(0);
    }
    UNROLLED(line, KEY_LINES) {
        vec4 four = widen_elements(CODING, keys[line]);
        if (BITS == 8) {
            four *= four_halves(in_uvec2(keys_of(line / 4) + SCALES_OFFSET).at[THREAD & 7]);
        }
        UNROLLED(q, QUERIES) {
            sums[q] = fma(four, vec4(queries[line * 8 + SHARE][q]), sums[q]);
        }
    }
}

float adjusted(float score, int query) {
    const tile_view seen = TILE.views[kind][row_of(query)];
    const int entry = start + COLUMN;
    float result = job.cap != 0 ? capped(vec4(score), job.cap).x : score;
    if (job.slopes != 0) {
        result = fma(float(entry - seen.from), in_float(job.slopes).at[head_of(query)], result);
    }
    const uint64_t biases = TILE.biases[row_of(query)];
    if (biases != 0 && entry < seen.end) {
        result += max(in_float(biases).at[entry], -1e30);  // LOWEST_BIAS of kernels/arithmetic.h
    }
    return entry >= seen.first && entry < seen.end ? result : LOWEST;
}

// Leaves the highest of each 8 of a query's weights, or their sum, in `sixteenths`.
void fold_weights(bool adding) {
    barrier();
    if (THREAD < 16 * QUERIES) {
        const int query = THREAD % QUERIES;
        float result = adding ? 0 : LOWEST;
        UNROLLED(i, 8) {
            const float weight = weights[i * 16 + THREAD / QUERIES][query];
            result = adding ? result + weight : max(result, weight);
        }
        sixteenths[query][THREAD / QUERIES] = result;
    }
    barrier();
}

// Fills `weights`, and ends each partial.
void weigh(vec4 sums[QUERIES]) {
    float scores[PAIRS];
    float highest[PAIRS];
    UNROLLED(pair, PAIRS) {
        const int query = min(pair * 2 + (THREAD >> 7), QUERIES - 1);
        scores[pair] = adjusted(add_shares(sums, pair), query);
        if (QUERIES > 1 || THREAD < GPU_SPAN) {
            weights[COLUMN][query] = scores[pair];
        }
    }
    fold_weights(false);
    UNROLLED(pair, PAIRS) {
        const int query = pair * 2 + (THREAD >> 7);
        if (query < QUERIES) {
            highest[pair] = LOWEST;
            UNROLLED(i, 16) {
                highest[pair] = max(highest[pair], sixteenths[query][i]);
            }
            const float weight = exp(scores[pair] - highest[pair]);
            weights[COLUMN][query] = scores[pair] == LOWEST ? 0 : weight;
        }
    }
    fold_weights(true);
    UNROLLED(pair, PAIRS) {
        const int query = pair * 2 + (THREAD >> 7);
        if (is_live(query) && OBSERVING != 0) {
            out_float(partial_of(query)).at[COLUMN] = weights[COLUMN][query];
        }
        if (is_live(query) && COLUMN == 0) {
            float total = 0;
            UNROLLED(i, 16) {
                total += sixteenths[query][i];
            }
            out_vec4(partial_of(query)).at[PARTIAL_END / 4] = vec4(highest[pair], total, 0, 0);
        }
    }
}

// Entries that nobody has written yet may hold NaN, which a weight of 0 would not cancel.
void mix_values(uvec4 raw[VALUE_LINES], int round, int written) {
    vec4 sums[QUERIES];
    UNROLLED(q, QUERIES) {
        sums[q] = vec4(0);
    }
    UNROLLED(line, VALUE_LINES) {
        const int entry = line * 8 + SHARE;
        vec4 four = widen_elements(CODING, raw[line]);
        if (BITS == 8) {
            const uint two = in_uint(values_of(line, round) + SCALES_OFFSET).at[(entry & 31) >> 1];
            four *= unpackHalf2x16(two)[entry & 1];
        }
        four = entry < written ? four : vec4(0);
        UNROLLED(q, QUERIES) {
            sums[q] = fma(four, vec4(weights[entry][q]), sums[q]);
        }
    }
    UNROLLED(pair, PAIRS) {
        const int query = pair * 2 + (THREAD >> 7);
        const float total = add_shares(sums, pair);
        if (is_live(query) && round * 128 + COLUMN < PADDED) {
            out_float(partial_of(query)).at[round * 128 + COLUMN] = total;
        }
    }
}

void main() {
    const int far_count = TILE.span_counts[FAR];
    head = GROUP.y / CHUNKS;
    first_query = GROUP.y % CHUNKS * QUERIES;
    query_count = TILE.count * MEMBERS;
    if (GROUP.x >= far_count + TILE.span_counts[NEAR]) {
        return;
    }
    kind = GROUP.x < far_count ? FAR : NEAR;
    const int span = TILE.first_spans[kind] + GROUP.x - (kind == FAR ? 0 : far_count);
    start = span * GPU_SPAN;
    UNROLLED(i, 4) {
        pages[i] = in_address(TILE.pages).at[span * 4 + i];
    }
    uvec4 keys[KEY_LINES];
    UNROLLED(line, KEY_LINES) {
        keys[line] = load_line(keys_of(line / 4), line);
    }
    // Few queries leave the registers to wait for the values along with the keys.
    const bool early = QUERIES <= 2 && OBSERVING == 0;
    uvec4 values[VALUE_LINES];
    if (early) {
        load_values(0, values);
    }
    gather_queries();
    vec4 sums[QUERIES];
    score(keys, sums);
    weigh(sums);
    UNROLLED(round, OBSERVING != 0 ? 0 : DIVIDE_UP(STRIPS, 4)) {
        if (!early || round > 0) {
            load_values(round, values);
        }
        mix_values(values, round, TILE.views[kind][TILE.count - 1].end - start);
    }
}
