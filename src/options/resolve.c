// How options bear on each other. Where two set the same thing, the later one wins: that is the one
// whose number in `given` is larger.
#include "base/error.h"
#include "options/table.h"

#include <inttypes.h>

static int later(int given, int other_given) { return given > other_given ? given : other_given; }

// The size comes from a file, a share of memory, a size per rank, or the grid's sides. Only the way
// that was given last keeps its value.
static void resolve_size(Options *options) {
  const int sides_given = later(later(options->given.n, options->given.nx),
                                later(options->given.ny, options->given.nz));
  int last = later(sides_given, options->given.f);
  last = later(last, options->given.n_per_rank);
  last = later(last, options->given.memory_fraction);

  if (options->given.f != last) options->f[0] = '\0';
  if (options->given.n_per_rank != last) options->n_per_rank = 0;
  if (options->given.memory_fraction != last) options->memory_fraction = 0;
  if (sides_given != last) {
    options->n = 0;
    options->nx = 0;
    options->ny = 0;
    options->nz = 0;
    return;
  }

  if (options->stencil == STENCIL_Q2 && !options->given.n) options->n--; // the default must be odd
  if (!options->given.nx) options->nx = options->n;
  if (!options->given.ny) options->ny = options->n;
  if (!options->given.nz) options->nz = options->n;
}

// Afterwards PETSc's spelling of a setting agrees with halocg's, whichever of them was given.
static void resolve_petsc_spellings(Options *options) {
  if (options->given.mat_type > options->given.backend) options->backend = options->mat_type;
  options->mat_type = options->backend;
  if (!options->given.vec_type) options->vec_type = options->backend;

  if (options->given.use_gpu_aware_mpi > options->given.transport)
    options->transport = options->use_gpu_aware_mpi ? TRANSPORT_GPU_MPI : TRANSPORT_STAGED;
  options->use_gpu_aware_mpi = options->transport == TRANSPORT_GPU_MPI;
}

static void resolve_implied_settings(Options *options) {
  if (options->given.mat_type && !options->given.tier) options->tier = TIER_BASELINE;
  if (options->min_time > 0 && !options->given.repeat) options->repeat = 1;

  // The halo probe subtracts one event's time from another's, so all must be on the same clock.
  if (options->probe[0]) options->log_view_gpu_time = true;

  // A seed scales the matrix. That changes every norm of the residual but the natural one, so only
  // that can be checked against the unscaled problem's.
  if (options->given.coefficient_seed && !options->given.ksp_norm_type)
    options->ksp_norm_type = NORM_NATURAL;
}

static bool refuse(const char *message) { return error_raise(STATUS_BAD_INPUT, "%s", message); }

static bool check_sides(const Options *options) {
  if (options->stencil != STENCIL_Q2) return true;

  const int64_t sides[] = {options->nx, options->ny, options->nz};
  for (int axis = 0; axis < COUNT_OF(sides); axis++) {
    const int64_t points = sides[axis];
    if (points > 0 && points % 2 == 0)
      return error_raise(STATUS_BAD_INPUT,
                         "-stencil q2 needs an odd number of points a side, not %" PRId64
                         "; try %" PRId64,
                         points, points + 1);
  }
  return true;
}

static bool check_solver(const Options *options) {
  if (options->vec_type != options->backend)
    return error_raise(STATUS_BAD_INPUT,
                       "-vec_type %s does not agree with -backend %s; vectors live where the "
                       "matrix does, so give -backend %s or -mat_type %s",
                       vec_type_names[options->vec_type], backend_names[options->backend],
                       backend_names[options->vec_type], mat_type_names[options->vec_type]);

  if (options->ksp_rtol >= 1) return refuse("-ksp_rtol must be less than 1");

  const bool allows_csr = options->format == FORMAT_AUTO || options->format == FORMAT_CSR;
  if (options->tier == TIER_BASELINE && !allows_csr)
    return refuse("the baseline tier is CSR; other values of -format need -tier tuned");

  if (options->ksp_type == KSP_PIPECG && options->ksp_cg_single_reduction)
    return refuse("-ksp_cg_single_reduction goes with -ksp_type cg; pipecg has one reduction "
                  "already");
  return true;
}

static bool check_matrix(const Options *options) {
  const bool from_file = options->f[0] != '\0';
  if (from_file && options->given.coefficient_seed)
    return refuse("-coefficient_seed scales a stencil, not a file from -f");

  const bool needs_file = options->mat_symmetric || options->matload_block_size ||
                          options->permute != PERMUTE_NONE || options->partition == PARTITION_METIS;
  if (needs_file && !from_file)
    return refuse("-mat_symmetric, -matload_block_size, -permute and -partition metis are for a "
                  "matrix from -f");

#ifndef WITH_METIS
  if (options->partition == PARTITION_METIS && !options->dry_run)
    return refuse("this build has no METIS; install it ('make setup' does), "
                  "and build again");
#endif
  return true;
}

static bool check_kind_of_run(const Options *options) {
  if ((options->ranks || options->ranks_per_node) && !options->dry_run)
    return refuse("-ranks goes with -dry_run, as does -ranks_per_node; for a real run, give the "
                  "count to mpirun or srun");

  if (options->ranks_per_copy && !options->per_node)
    return refuse("-ranks_per_copy goes with -per_node");

  const bool probes = options->probe[0] != '\0';
  if (probes && options->dry_run) return refuse("-probe and -dry_run exclude each other");
  if (probes && options->per_node) return refuse("-per_node runs a solve or -matmult, not -probe");
  return true;
}

bool options_resolve(Options *options) {
  resolve_size(options);
  resolve_petsc_spellings(options);
  resolve_implied_settings(options);

  return check_sides(options) && check_solver(options) && check_matrix(options) &&
         check_kind_of_run(options);
}
