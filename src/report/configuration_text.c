// The lines that say what is to be run: the version, a dry run's plan, and a run's configuration.
#include "report/text.h"

#include "base/streams.h"
#include "problem/criteria.h"
#include "report/build_info.h"
#include "report/lines.h"

#include <inttypes.h>

void print_version(void) {
  printf("halocg %s (commit %s)\n", build_info.version, build_info.commit);

  printf("Back ends:");
  for (int kind = 0; backend_names[kind]; kind++)
    if (backend_is_built(kind)) printf(" %s", backend_names[kind]);
  putchar('\n');

  printf("Compiler: %s\n", build_info.compiler);
  printf("Flags: %s\n", build_info.flags);
  printf("Sources: %s\n", build_info.source_hash);
  printf("Frozen: %s\n", build_info.frozen_hash);
}

ASSERT_ALL_HANDLED(STENCIL_LIST, STENCIL_27, STENCIL_7, STENCIL_Q2);

static const char *const STENCIL_TITLES[] = {
    [STENCIL_27] = "27-pt finite difference stencil",
    [STENCIL_7] = "7-pt finite difference stencil",
    [STENCIL_Q2] = "Q2 finite element Laplacian",
};

// The options that define the problem, as they would be typed.
static void print_problem_options(const Plan *plan) {
  const Options *options = plan->options;
  const int64_t *sides = plan->partition.grid.hi;

  if (plan_cube_side(plan))
    printf("\t-n %" PRId64 "\n", sides[0]);
  else if (plan_has_grid(plan))
    printf("\t-nx %" PRId64 " -ny %" PRId64 " -nz %" PRId64 "\n", sides[0], sides[1], sides[2]);

  if (plan->regular_block_size > 1) printf("\t-matload_block_size %d\n", plan->regular_block_size);
  if (options->permute) printf("\t-permute %s\n", permute_names[options->permute]);
  if (options->mat_symmetric) puts("\t-mat_symmetric");
  if (options->given.coefficient_seed)
    printf("\t-coefficient_seed %" PRId64 "\n", options->coefficient_seed);
  if (options->matmult) printf("\t-its %" PRId64 "\n", options->its);
}

// The heading has the form of PETSc's bench_kspsolve.
static void print_problem(const Plan *plan, int64_t nonzeros) {
  const Options *options = plan->options;
  const char *test = options->matmult ? "MatMult" : "KSP";

  print_rule();
  if (options->f[0]) {
    printf("Test: %s performance - matrix file\n", test);
    printf("\tInput matrix: %s\n", printable(options->f));
  } else {
    printf("Test: %s performance - Poisson\n", test);
    printf("\tInput matrix: %s\n", STENCIL_TITLES[options->stencil]);
  }

  print_problem_options(plan);
  printf("\tDoFs = %" PRId64 "\n", plan->partition.rows);
  printf("\tNumber of nonzeros = %" PRId64 "\n\n", nonzeros);
}

static void print_halo(int64_t messages, int64_t bytes, int64_t neighbours) {
  print_line("Halo:",
             "%" PRId64 " messages and %" PRId64 " bytes a product, at most %" PRId64
             " neighbours a rank",
             messages, bytes, neighbours);
}

static void print_balance(const Balance *balance) {
  if (balance->ranks <= 1) return;

  print_line("Balance:", "%" PRId64 " to %" PRId64 " nonzeros a rank, at most %.2f times the mean",
             balance->min_rank_nonzeros, balance->max_rank_nonzeros, balance_ratio(balance));
}

static void print_renumbering(const Renumbering *renumbering) {
  const Locality before = renumbering->before;
  const Locality after = renumbering->after;

  print_line("Renumbering:",
             "halo from %" PRId64 " to %" PRId64 " bytes, mean distance from the diagonal from "
             "%.0f to %.0f rows",
             before.halo_bytes, after.halo_bytes, before.mean_distance, after.mean_distance);
  if (renumbering->dense_rows > 0)
    print_line("Dense rows:", "%" PRId64 ", set aside and numbered last", renumbering->dense_rows);
}

static void print_planned_partition(const Plan *plan, const DryRun *dry) {
  const Options *options = plan->options;

  print_line("Ranks:", "%d%s, %" PRId64 " of them without rows", plan->ranks,
             options->per_node ? " in each copy" : "", dry->empty_ranks);
  print_line("Partition:", "%s", partition_names[options->partition]);
  print_line("Fullest rank:", "%" PRId64 " rows, %" PRId64 " nonzeros%s", dry->max_rank_rows,
             dry->max_rank_nonzeros, dry->exact ? "" : " (before duplicates are summed)");
  print_balance(&dry->balance);

  if (dry->exact) print_halo(dry->messages, dry->message_bytes, dry->max_rank_neighbours);
  if (plan->partition.ranks_per_node)
    print_line("Off-node:", "%" PRId64 " bytes a product", dry->off_node_bytes);
}

static void print_planned_memory(const Options *options, const DryRun *dry) {
  print_line("Memory:", "%.4g GB on the fullest rank, %.4g GB in all", dry->max_rank.host / GB,
             dry->total_bytes / GB);
  if (dry->max_rank.device > 0)
    print_line("Device memory:", "%.4g GB on the fullest rank", dry->max_rank.device / GB);

  if (dry->exact) {
    const Forecast *forecast = &dry->forecast;
    print_line("Layout:", "%s, %.2f bytes a nonzero of the diagonal blocks",
               format_names[forecast->format], forecast->array_bytes + forecast->rest_bytes);
  }

  const char *step = options->matmult ? "a product" : "an iteration";
  const char *proviso = dry->exact ? "" : ", if the layout is CSR";
  print_line("Traffic:", "%.4g GB %s, over all ranks%s", dry->bytes_per_iteration / GB, step,
             proviso);
}

void print_plan(const Plan *plan, const DryRun *dry) {
  const Options *options = plan->options;

  print_problem(plan, dry->nonzeros);
  print_line("Dry run:", "%s tier on %s, nothing allocated", tier_names[options->tier],
             backend_names[options->backend]);
  print_planned_partition(plan, dry);
  print_planned_memory(options, dry);

  print_warnings();
  print_rule();
}

ASSERT_ALL_HANDLED(NORM_LIST, NORM_PRECONDITIONED, NORM_UNPRECONDITIONED, NORM_NATURAL);

static const char *const NORM_TITLES[] = {
    [NORM_PRECONDITIONED] = "PRECONDITIONED",
    [NORM_UNPRECONDITIONED] = "UNPRECONDITIONED",
    [NORM_NATURAL] = "NATURAL",
};

// As PETSc's -ksp_view prints it.
static void print_solver_view(const Options *options, int ranks) {
  const int64_t most_iterations = options->fixed_its ? options->fixed_its : options->ksp_max_it;
  const char *use_of_norm =
      options->fixed_its ? ", not tested for convergence" : " for convergence test";

  printf("KSP Object: %d MPI process%s\n", ranks, ranks == 1 ? "" : "es");
  printf("  type: %s\n", ksp_type_names[options->ksp_type]);
  if (options->ksp_cg_single_reduction) puts("    using single-reduction variant");
  printf("  maximum iterations=%" PRId64 ", initial guess is zero\n", most_iterations);
  printf("  tolerances: relative=%g, absolute=%g, divergence=%g\n", options->ksp_rtol,
         options->ksp_atol, criteria_of(options).divtol);
  printf("  left preconditioning\n");
  printf("  using %s norm type%s\n", NORM_TITLES[options->ksp_norm_type], use_of_norm);

  printf("PC Object:\n");
  printf("  type: %s\n", pc_type_names[options->pc_type]);
}

static void print_backend(const Options *options, const Machine *machine) {
  const char *name = backend_names[options->backend];

  if (machine->backend->on_device)
    print_line("Back end:", "%s (%s), %s halo", name, machine->device.name,
               transport_names[options->transport]);
  else
    print_line("Back end:", "%s (%s)", name, machine->processor);
}

static void print_solver(const Options *options, int ranks) {
  print_line("Solver:", "%s, preconditioner %s", solver_variant(options)->name,
             pc_type_names[options->pc_type]);
  if (options->ksp_view) print_solver_view(options, ranks);
}

static void print_layout(Format format, const SetUp *set_up) {
  // A matrix without nonzeros has been refused by now.
  const double bytes_per_nonzero = set_up->matrix_bytes / (double)set_up->nonzeros;
  print_line("Layout:", "%s, %.2f bytes a nonzero", format_names[format], bytes_per_nonzero);
}

void print_configuration(const Result *result) {
  const Options *options = result->options;
  const Plan *plan = result->plan;
  const SetUp *set_up = &result->set_up;

  print_problem(plan, set_up->nonzeros);
  if (options->label[0]) print_line("Label:", "%s", printable(options->label));
  print_line("Tier:", "%s", tier_names[options->tier]);
  print_backend(options, result->machine);
  print_layout(plan->format, set_up);

  print_line("Ranks:", "%d%s", plan->ranks, options->per_node ? " in each copy" : "");
  print_line("Threads:", "%d a rank", result->machine->own.threads);
  print_line("Partition:", "%s, overlap %s", partition_names[options->partition],
             overlap_names[plan->overlap]);
  print_balance(&plan->balance);
  print_halo(set_up->messages, set_up->message_bytes, set_up->max_rank_neighbours);
  if (plan_reorders(plan)) print_renumbering(&plan->renumbering);

  if (!options->matmult) print_solver(options, plan->ranks);
  if (options->print_timing)
    print_line("Set-up:", "%.5f seconds, %.5f of them for the layout", set_up->seconds,
               set_up->layout_seconds);

  putchar('\n');
  streams_flush();
}
