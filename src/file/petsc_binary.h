// PETSc's binary AIJ matrix, big-endian throughout: a class id, the numbers of rows, columns and
// entries, then each row's length, each entry's column, and each entry's value.
#pragma once

#include "file/stored_rows.h"

// From a file's first 8 bytes: 4 or 8 if PETSc wrote it, and otherwise 0.
int petsc_index_bytes(const unsigned char opening[8]);
bool petsc_is_matrix(const unsigned char opening[8]);

// All of these raise STATUS_BAD_INPUT and return false if the file is refused.
bool petsc_read_header(InputFile *file, int index_bytes);
// Refuses a file whose length is not that of the header's matrix in real FP64.
bool petsc_check_length(InputFile *file);

// Adds up the lengths of the rows from `first` up to `end`. `start`, unless NULL, takes the rows'
// offsets from start[1] on.
bool petsc_count_entries(const InputFile *file, GlobalIndex first, GlobalIndex end, int64_t *start,
                         int64_t *entries);
// Compares the sum of all rows' lengths with the header.
bool petsc_check_total(const InputFile *file, int64_t entries);

// Entries count from the matrix's first.
bool petsc_read_columns(const InputFile *file, int64_t first_entry, int64_t count,
                        GlobalIndex *columns);
bool petsc_read_values(const InputFile *file, int64_t first_entry, int64_t count, double *values);
// Fills rows that have room for exactly their entries.
bool petsc_read_rows(const InputFile *file, int64_t first_entry, StoredRows *rows);
