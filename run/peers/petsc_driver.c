// Times PETSc's product or Jacobi-CG on a PETSc binary matrix the way halocg times its own:
// warm-up, barrier, slowest rank, median of three. Prints the seconds and a norm that shows the
// work was right. Options: -f FILE, -its K for products, and PETSc's own.
#include <petscksp.h>

enum { SAMPLES = 3 };

static PetscErrorCode load(Mat *matrix) {
  char path[PETSC_MAX_PATH_LEN] = "";
  char type[64] = MATAIJ;
  PetscViewer viewer = NULL;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-f", path, sizeof path, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-convert", type, sizeof type, NULL));
  const int sliced = strcmp(type, MATSELL) == 0;

  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, path, FILE_MODE_READ, &viewer));
  PetscCall(MatCreate(PETSC_COMM_WORLD, matrix));
  // The sliced layout can only be converted to. MatLoad reads -matload_block_size.
  PetscCall(MatSetType(*matrix, sliced ? MATAIJ : type));
  PetscCall(MatLoad(*matrix, viewer));
  PetscCall(PetscViewerDestroy(&viewer));

  if (sliced) PetscCall(MatConvert(*matrix, type, MAT_INPLACE_MATRIX, matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv) {
  Mat matrix = NULL;
  Vec x = NULL;
  Vec b = NULL;
  KSP ksp = NULL;
  PetscInt products = 0;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-its", &products, NULL));
  PetscCall(load(&matrix));

  // The exact solution is all ones.
  PetscCall(MatCreateVecs(matrix, &x, &b));
  PetscCall(VecSet(x, 1));
  PetscCall(MatMult(matrix, x, b));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, matrix, matrix));
  PetscCall(KSPSetFromOptions(ksp));

  PetscReal seconds[1 + SAMPLES]; // the first is the warm-up
  for (int sample = 0; sample <= SAMPLES; sample++) {
    PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
    const double started = MPI_Wtime();
    if (products) {
      for (PetscInt i = 0; i < products; i++) PetscCall(MatMult(matrix, x, b));
    } else {
      PetscCall(KSPSolve(ksp, b, x));
    }
    const double own = (MPI_Wtime() - started) / (double)PetscMax(products, 1);
    PetscCallMPI(MPI_Allreduce(&own, &seconds[sample], 1, MPI_DOUBLE, MPI_MAX, PETSC_COMM_WORLD));
  }

  PetscReal norm = 0; // of the product, or of the solve's error
  if (products) {
    PetscCall(VecNorm(b, NORM_2, &norm));
  } else {
    PetscCall(VecShift(x, -1));
    PetscCall(VecNorm(x, NORM_2, &norm));
  }

  PetscReal *timed = seconds + 1;
  PetscCall(PetscSortReal(SAMPLES, timed));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%.6e %.12e\n", timed[SAMPLES / 2], norm));

  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&matrix));
  PetscCall(PetscFinalize());
  return 0;
}
