// Elementary functions that give the same bits on every machine, each within one unit in the last
// place. The C library's differ between systems.
#ifndef BASE_ELEMENTARY_H
#define BASE_ELEMENTARY_H

double exp_of(double x);

// -inf at 0, NaN below.
double log_of(double x);

// Both are NaN for an angle past +-1.6e9.
void sin_cos_of(double angle, double *sine, double *cosine);

#endif
