// Normalises and rotates heads, in workgroups of GPU_THREADS. Each run of 32 threads takes one.

layout(constant_id = HEADS_ROTARY) const int ROTARY = 0;
layout(constant_id = HEADS_NORM) const int NORM = 0;

#define RUN (THREAD >> 5)
#define LANE (THREAD & 31)

shared float run_terms[GPU_THREADS];

float mean_of_head(float term) {
    run_terms[THREAD] = term;
    barrier();
    float sum = 0;
    UNROLLED(i, 32) {
        sum += run_terms[RUN * 32 + i];
    }
    barrier();
    return sum / HEAD_SIZE;
}

// What the norm takes from each element, and what it then multiplies it by.
vec2 measure_head(in_float head, float epsilon) {
    float sum = 0;
    for (int i = LANE; (NORM & NORM_CENTRES) != 0 && i < HEAD_SIZE; i += 32) {
        sum += head.at[i];
    }
    const float mean = (NORM & NORM_CENTRES) != 0 ? mean_of_head(sum) : 0;
    float squares = 0;
    UNROLLED(strip, STRIPS) {
        const int i = strip * 32 + LANE;
        const float centred = head.at[min(i, HEAD_SIZE - 1)] - mean;
        squares = i < HEAD_SIZE ? fma(centred, centred, squares) : squares;
    }
    const float factor = inversesqrt(mean_of_head(squares) + epsilon);
    return vec2(mean, factor);
}

float normalized(in_float head, int i, norm_weights how, vec2 measures) {
    float value = head.at[i];
    if (NORM != 0) {
        value = (value - measures.x) * measures.y * in_float(how.gain).at[i];
    }
    if ((NORM & NORM_SHIFTS) != 0) {
        value += in_float(how.bias).at[i];
    }
    return value;
}

// Every thread calls this. It gets element LANE of each strip of its run's padded head.
void turn_head(in_float head, head_turning turning, bool far, int row, out float turned[STRIPS]) {
    const vec2 measures = NORM != 0 ? measure_head(head, turning.how.epsilon) : vec2(0, 1);
    in_float turn = in_float(
        element_at(far ? turning.far_turns : turning.turns, row, turning.turn_stride * 4));
    const int pairs = ROTARY / 2;
    UNROLLED(strip, STRIPS) {
        const int i = min(strip * 32 + LANE, HEAD_SIZE - 1);
        float value = normalized(head, i, turning.how, measures);
        if (ROTARY > 0) {
            const int pair = min(i < pairs ? i : i - pairs, pairs - 1);
            const int partner = i < pairs ? i + pairs : pair;
            const float other = normalized(head, partner, turning.how, measures);
            const float rotated =
                value * turn.at[pair] + (i < pairs ? -other : other) * turn.at[pair + pairs];
            value = i < ROTARY ? rotated : value;
        }
        turned[strip] = strip * 32 + LANE < HEAD_SIZE ? value : 0;
    }
}
