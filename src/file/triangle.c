// Looks for a nonzero in each triangle of a matrix.
#include "file/triangle.h"

#include "comm/comm.h"

#include <stdio.h>

// PETSc's SBAIJ saves the upper triangle of its blocks, so those on the diagonal are whole. The
// file does not record their size, so all up to this one are tried.
enum { LARGEST_SBAIJ_BLOCK = 64 };

typedef struct {
  bool lower;
  bool upper;
} HasNonzeros;

// Leaves out the blocks of this size that lie on the diagonal.
static HasNonzeros find_nonzeros(const StoredRows *rows, int block_size) {
  HasNonzeros own = {.lower = false, .upper = false};
  for (LocalIndex i = 0; i < rows->source.rows; i++) {
    const GlobalIndex first_of_block = (rows->source.first_row + i) / block_size * block_size;
    for (int64_t k = rows->start[i]; k < rows->start[i + 1]; k++) {
      if (rows->value[k] == 0) continue;
      if (rows->column[k] < first_of_block) own.lower = true;
      if (rows->column[k] >= first_of_block + block_size) own.upper = true;
    }
    if (own.lower && own.upper) break;
  }

  double on_any_rank[] = {own.lower, own.upper};
  comm_combine(comm_team(), MPI_MAX, on_any_rank, COUNT_OF(on_any_rank));
  return (HasNonzeros){.lower = on_any_rank[0] > 0, .upper = on_any_rank[1] > 0};
}

Triangle triangle_to_mirror(const StoredRows *rows) {
  const HasNonzeros found = find_nonzeros(rows, 1);
  return found.lower && !found.upper ? TRIANGLE_LOWER : TRIANGLE_UPPER;
}

static EmptyTriangle describe_empty(const char *triangle, int block_size) {
  char exception[64] = "";
  if (block_size > 1)
    snprintf(exception, sizeof exception, " but for diagonal blocks of %d rows", block_size);

  EmptyTriangle empty;
  snprintf(empty.text, sizeof empty.text,
           "its %s triangle is empty%s; if the other is half of a symmetric matrix, mirror it "
           "with -mat_symmetric",
           triangle, exception);
  return empty;
}

EmptyTriangle triangle_find_empty(const InputFile *file, const StoredRows *rows) {
  const int largest_block = file->header.kind == FILE_PETSC_BINARY ? LARGEST_SBAIJ_BLOCK : 1;
  for (int block_size = 1; block_size <= largest_block; block_size++) {
    if (file->header.rows % block_size != 0) continue;

    const HasNonzeros found = find_nonzeros(rows, block_size);
    if (!found.lower && !found.upper) break;
    if (!found.lower) return describe_empty("lower", block_size);
    if (!found.upper && block_size == 1) return describe_empty("upper", block_size);
  }
  return (EmptyTriangle){.text = ""};
}
