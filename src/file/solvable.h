// Checks that a file's matrix can be timed and solved, and warns of what looks like a mistake.
#pragma once

#include "file/stored_rows.h"
#include "file/traits.h"
#include "problem/partition.h"

// These two are collective over the job. If the matrix fails, they exit and name the cause.

void solvable_require_nonzeros(const InputFile *file, const StoredRows *rows);
// A matrix fails if it is unsymmetric beyond rounding, has a diagonal entry that is not positive,
// or makes b = A 1 zero. Its traits spare a sound one the search for an entry to name.
void solvable_require(const InputFile *file, const StoredRows *rows, const Partition *partition,
                      const Traits *traits);

// These two are collective over the team.

// For -matmult, which takes any matrix, even one saved by half.
void solvable_warn_of_triangle(const InputFile *file, const StoredRows *rows);
// Before the upper triangle is mirrored: names an entry that this changes.
void solvable_warn_of_dropping(const InputFile *file, const StoredRows *rows,
                               const Partition *partition);
