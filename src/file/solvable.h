#pragma once

#include "file/stored_rows.h"
#include "problem/partition.h"

// Both are collective over the job, and exit, naming the cause.
void solvable_require_nonzeros(const InputFile *file, const StoredRows *rows);
// If the matrix is unsymmetric beyond rounding, has a diagonal entry that is not positive, or makes
// b = A 1 zero.
void solvable_require(const InputFile *file, const StoredRows *rows, const Partition *partition);

// Collective over the team. For -matmult, which takes any matrix, even one saved by half.
void solvable_warn_of_triangle(const InputFile *file, const StoredRows *rows);
// Collective over the team. Before the upper triangle is mirrored: names an entry that this
// changes.
void solvable_warn_of_dropping(const InputFile *file, const StoredRows *rows,
                               const Partition *partition);
