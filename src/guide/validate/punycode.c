// Punycode lists a label's ASCII, then the steps to each insertion of another character.
#include "guide/validate/punycode.h"

#include <string.h>

#include "base/sizes.h"

enum { BASE = 36, MOST_THRESHOLD = 26, SKEW = 38, DAMP = 700, FIRST_BIAS = 72, FIRST_POINT = 128 };

static int adapt(int64_t delta, int count, bool first) {
    delta /= first ? DAMP : 2;
    delta += delta / count;
    int bias = 0;
    for (; delta > (BASE - 1) * MOST_THRESHOLD / 2; bias += BASE) {
        delta /= BASE - 1;
    }
    return bias + (int)(BASE * delta / (delta + SKEW));
}

static int threshold(int position, int bias) {
    return MAX(1, MIN(MOST_THRESHOLD, BASE * position - bias));
}

// -1 if the number is cut short or too large.
static int64_t read_delta(const int32_t **at, const int32_t *end, int bias) {
    int64_t delta = 0;
    int64_t weight = 1;
    for (int position = 1; *at < end && **at != '-' && weight < INT32_MAX; position++) {
        const int32_t letter = *(*at)++;
        const int digit = letter >= 'a' ? letter - 'a' : letter - '0' + 26;
        delta += digit * weight;
        if (digit < threshold(position, bias)) {
            return delta;
        }
        weight *= BASE - threshold(position, bias);
    }
    return -1;
}

bool punycode_decode(host_label *out, const int32_t *code, int count) {
    out->count = 0;
    for (int i = 0; i < count; i++) {
        out->points[i] = code[i];
        out->count = code[i] == '-' ? i : out->count;
    }
    const int plain = out->count;
    int64_t point = FIRST_POINT;
    int64_t index = 0;
    int bias = FIRST_BIAS;
    for (const int32_t *at = code + plain + (plain > 0); at < code + count; index++) {
        const int64_t delta = read_delta(&at, code + count, bias);
        const int slots = out->count + 1;
        point += (index + delta) / slots;
        if (delta < 0 || point > 0x10FFFF) {
            return false;
        }
        index = (index + delta) % slots;
        bias = adapt(delta, slots, out->count == plain);
        memmove(&out->points[index + 1], &out->points[index],
                (size_t)(out->count - index) * sizeof *out->points);
        out->points[index] = (int32_t)point;
        out->count++;
    }
    return true;
}

static int digit_count(int64_t delta, int bias) {
    int position = 1;
    for (; delta >= threshold(position, bias); position++) {
        delta = (delta - threshold(position, bias)) / (BASE - threshold(position, bias));
    }
    return position;
}

int punycode_length(const host_label *label) {
    int plain = 0;
    for (int i = 0; i < label->count; i++) {
        plain += label->points[i] < FIRST_POINT;
    }
    int length = plain + (plain > 0);
    int bias = FIRST_BIAS;
    int64_t delta = 0;
    for (int32_t done = plain, point = FIRST_POINT; done < label->count; point++, delta++) {
        int32_t next = INT32_MAX;
        for (int i = 0; i < label->count; i++) {
            next = label->points[i] >= point ? MIN(next, label->points[i]) : next;
        }
        delta += (int64_t)(next - point) * (done + 1);
        point = next;
        for (int i = 0; i < label->count; i++) {
            delta += label->points[i] < point;
            if (label->points[i] == point) {
                length += digit_count(delta, bias);
                bias = adapt(delta, done + 1, done == plain);
                delta = 0;
                done++;
            }
        }
    }
    return length;
}
