// SuiteSparse ships NAME/NAME.mtx in a tar archive, beside NAME_b.mtx and its like.
#pragma once

#include "file/input_file.h"

// Sees the file narrowed to the first member that no later one could displace, so that it can
// refuse it before the rest is unpacked.
typedef bool EarlyCheck(InputFile *file);

// If the file is a tar archive, narrows it to the matrix: among the members that look most like
// one, that which gives the others their names. Raises STATUS_BAD_INPUT if that is not just one.
bool tar_select_matrix(InputFile *file, EarlyCheck *check_early);
