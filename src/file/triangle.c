// Tells which triangles of a matrix hold nonzeros.
#include "comm/comm.h"
#include "file/pattern.h"

#include <stdio.h>

// PETSc's SBAIJ saves the upper triangle of its blocks, so the diagonal ones are whole.
enum { LARGEST_BLOCK = 64 };
enum { LOWER, UPPER };

// Whether each triangle has a nonzero outside the diagonal blocks of this size.
static void find_nonzeros(const StoredRows *rows, int block, double found[2]) {
  for (LocalIndex i = 0; i < rows->source.rows && !(found[LOWER] && found[UPPER]); i++) {
    const GlobalIndex first = (rows->source.first_row + i) / block * block;
    for (int64_t k = rows->start[i]; k < rows->start[i + 1]; k++)
      if (rows->value[k] != 0 && (rows->column[k] < first || rows->column[k] >= first + block))
        found[rows->column[k] < first ? LOWER : UPPER] = 1;
  }
  comm_combine(comm_team(), MPI_MAX, found, 2);
}

bool triangle_upper_is_stored(const StoredRows *rows) {
  double found[2] = {0, 0};
  find_nonzeros(rows, 1, found);
  return found[UPPER] || !found[LOWER];
}

EmptyTriangle triangle_find_empty(const InputFile *file, const StoredRows *rows) {
  const bool is_petsc = file->header.kind == FILE_PETSC_BINARY;
  EmptyTriangle empty = {""};
  for (int block = 1; block <= (is_petsc ? LARGEST_BLOCK : 1); block++) {
    if (file->header.rows % block) continue;
    double found[2] = {0, 0};
    find_nonzeros(rows, block, found);
    if (!found[LOWER] && !found[UPPER]) break;
    if (found[LOWER] && (found[UPPER] || block > 1)) continue;
    char beside[64] = "";
    if (block > 1) snprintf(beside, sizeof beside, " but for diagonal blocks of %d rows", block);
    snprintf(empty.text, sizeof empty.text,
             "its %s triangle is empty%s; if the other is half of a symmetric matrix, mirror it "
             "with -mat_symmetric",
             found[LOWER] ? "upper" : "lower", beside);
    break;
  }
  return empty;
}
