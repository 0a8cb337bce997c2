// A weight matrix, repacked into panels so that vector lanes run across its rows.
#ifndef KERNELS_MATRIX_H
#define KERNELS_MATRIX_H

#include "format/blocks.h"

enum { PANEL_ROWS = 32 };

// [rows, columns], as `y = matrix x` wants it. Columns are whole blocks of `type`.
typedef struct matrix {
    block_type type;
    int rows;
    int columns;
    uint8_t *data;  // matrix_bytes of them, aligned to 64; NULL where a model has no such matrix
} matrix;

// Panel p holds the rows from p * PANEL_ROWS; the last one is padded.
int matrix_panel_count(const matrix *self);

// A multiple of 64.
size_t matrix_bytes(const matrix *self);

// Fills a panel from rows in the file layout of the matrix's type, at any alignment. Every pointer
// is read: repeat a row as padding. Threads may pack different panels at once.
void matrix_pack_panel(const matrix *self, int panel, const uint8_t *const rows[PANEL_ROWS]);

// Decodes one row to `columns` floats.
void matrix_read_row(const matrix *self, int row, float *values);

#endif
