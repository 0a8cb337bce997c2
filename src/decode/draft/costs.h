// What one more row in a pass costs on this machine, from the passes so far.
#ifndef DECODE_DRAFT_COSTS_H
#define DECODE_DRAFT_COSTS_H

// The sums of a least-squares line through (rows, milliseconds). Starts as {.prior}.
typedef struct pass_costs {
    double prior;  // a row's share of a pass of one row, until passes of several sizes are seen
    double weight;
    double rows;
    double rows_squared;
    double time;
    double rows_times_time;
} pass_costs;

void costs_record(pass_costs *self, int rows, double milliseconds);

// A row's cost as a share of what one of `requests` pays for a pass without a draft.
float costs_of_row(const pass_costs *self, int requests);

#endif
