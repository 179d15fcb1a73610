#include "report/text.h"

#include "base/notes.h"
#include "base/streams.h"
#include "base/text.h"
#include "problem/criteria.h"
#include "report/build_info.h"

#include <inttypes.h>
#include <string.h>

void print_version(void) {
  printf("halocg %s (commit %s)\nBack ends:", build_info.version, build_info.commit);
  for (int kind = 0; backend_names[kind]; kind++)
    if (backend_is_built(kind)) printf(" %s", backend_names[kind]);
  printf("\nCompiler: %s\nFlags: %s\nSources: %s\nFrozen: %s\n", build_info.compiler,
         build_info.flags, build_info.source_hash, build_info.frozen_hash);
}

static void print_notes(void) {
  for (int i = 0; i < note_count(); i++) print_line("Warning:", "%s", printable(note_text(i)));
}

IMPLEMENTS(STENCIL_LIST, STENCIL_27, STENCIL_7, STENCIL_Q2);

static void print_problem(const Plan *plan, int64_t nonzeros) {
  const Options *options = plan->options;
  const int64_t *sides = plan->partition.grid.hi;
  static const char *const stencils[] = {"27-pt finite difference stencil",
                                         "7-pt finite difference stencil",
                                         "Q2 finite element Laplacian"};
  print_rule();
  printf("Test: %s performance - %s\n", options->matmult ? "MatMult" : "KSP",
         options->f[0] ? "matrix file" : "Poisson");
  printf("\tInput matrix: %s\n",
         options->f[0] ? printable(options->f) : stencils[options->stencil]);
  if (plan_cube_side(plan))
    printf("\t-n %" PRId64 "\n", sides[0]);
  else if (plan_has_grid(plan))
    printf("\t-nx %" PRId64 " -ny %" PRId64 " -nz %" PRId64 "\n", sides[0], sides[1], sides[2]);
  if (plan->partition.block_size > 1)
    printf("\t-matload_block_size %d\n", plan->partition.block_size);
  if (options->permute) printf("\t-permute %s\n", permute_names[options->permute]);
  if (options->mat_symmetric) puts("\t-mat_symmetric");
  if (options->given.coefficient_seed)
    printf("\t-coefficient_seed %" PRId64 "\n", options->coefficient_seed);
  if (options->matmult) printf("\t-its %" PRId64 "\n", options->its);
  printf("\tDoFs = %" PRId64 "\n\tNumber of nonzeros = %" PRId64 "\n\n", plan->partition.rows,
         nonzeros);
}

static void print_halo(int64_t messages, int64_t bytes, int64_t neighbours) {
  print_line("Halo:",
             "%" PRId64 " messages and %" PRId64 " bytes a product, at most %" PRId64
             " neighbours a rank",
             messages, bytes, neighbours);
}

static void print_balance(const Balance *balance) {
  if (balance->ranks > 1)
    print_line(
        "Balance:", "%" PRId64 " to %" PRId64 " nonzeros a rank, at most %.2f times the mean",
        balance->min_rank_nonzeros, balance->max_rank_nonzeros, balance_ratio(balance));
}

void print_plan(const Plan *plan, const DryRun *dry) {
  const Options *options = plan->options;
  print_problem(plan, dry->nonzeros);
  print_line("Dry run:", "%s tier on %s, nothing allocated", tier_names[options->tier],
             backend_names[options->backend]);
  print_line("Ranks:", "%d%s, %" PRId64 " of them without rows", plan->ranks,
             options->per_node ? " in each copy" : "", dry->empty_ranks);
  print_line("Partition:", "%s", partition_names[options->partition]);
  print_line("Fullest rank:", "%" PRId64 " rows, %" PRId64 " nonzeros%s", dry->max_rank_rows,
             dry->max_rank_nonzeros, dry->exact ? "" : " (before duplicates are summed)");
  print_balance(&dry->balance);
  if (dry->exact) print_halo(dry->messages, dry->message_bytes, dry->max_rank_neighbours);
  if (plan->partition.ranks_per_node)
    print_line("Off-node:", "%" PRId64 " bytes a product", dry->off_node_bytes);
  print_line("Memory:", "%.4g GB on the fullest rank, %.4g GB in all", dry->max_rank.host / GB,
             dry->total_bytes / GB);
  if (dry->max_rank.device > 0)
    print_line("Device memory:", "%.4g GB on the fullest rank", dry->max_rank.device / GB);
  if (dry->exact)
    print_line("Layout:", "%s, %.2f bytes a nonzero of the diagonal blocks",
               format_names[dry->forecast.format],
               dry->forecast.array_bytes + dry->forecast.rest_bytes);
  print_line("Traffic:", "%.4g GB %s, over all ranks%s", dry->bytes_per_iteration / GB,
             options->matmult ? "a product" : "an iteration",
             dry->exact ? "" : ", if the layout is CSR");
  print_notes();
  print_rule();
}

static void print_solver_view(const Options *options, int ranks) {
  printf("KSP Object: %d MPI process%s\n  type: %s\n", ranks, ranks == 1 ? "" : "es",
         ksp_type_names[options->ksp_type]);
  if (options->ksp_cg_single_reduction) puts("    using single-reduction variant");
  printf("  maximum iterations=%" PRId64 ", initial guess is zero\n",
         options->fixed_its ? options->fixed_its : options->ksp_max_it);
  printf("  tolerances: relative=%g, absolute=%g, divergence=%g\n", options->ksp_rtol,
         options->ksp_atol, criteria_of(options).divtol);
  static const char *const norms[] = {"PRECONDITIONED", "UNPRECONDITIONED", "NATURAL"};
  printf("  left preconditioning\n  using %s norm type%s\nPC Object:\n  type: %s\n",
         norms[options->ksp_norm_type],
         options->fixed_its ? ", not tested for convergence" : " for convergence test",
         pc_type_names[options->pc_type]);
}

void print_configuration(const Result *result) {
  const Options *options = result->options;
  const Machine *machine = result->machine;
  const Plan *plan = result->plan;
  print_problem(plan, result->set_up.nonzeros);
  if (options->label[0]) print_line("Label:", "%s", printable(options->label));
  print_line("Tier:", "%s", tier_names[options->tier]);
  if (machine->backend->on_device)
    print_line("Back end:", "%s (%s), %s halo", backend_names[options->backend],
               machine->device.name, transport_names[options->transport]);
  else
    print_line("Back end:", "%s (%s)", backend_names[options->backend], machine->processor);
  print_line("Layout:", "%s, %.2f bytes a nonzero", format_names[plan->format],
             result->set_up.matrix_bytes / fmax((double)result->set_up.nonzeros, 1));
  print_line("Ranks:", "%d%s", plan->ranks, options->per_node ? " in each copy" : "");
  print_line("Threads:", "%d a rank", machine->own.threads);
  print_line("Partition:", "%s, overlap %s", partition_names[options->partition],
             overlap_names[plan->overlap]);
  print_balance(&plan->balance);
  print_halo(result->set_up.messages, result->set_up.message_bytes,
             result->set_up.max_rank_neighbours);
  if (!options->matmult) {
    print_line("Solver:", "%s, preconditioner %s", solver_variant(options)->name,
               pc_type_names[options->pc_type]);
    if (options->ksp_view) print_solver_view(options, plan->ranks);
  }
  if (options->print_timing)
    print_line("Set-up:", "%.5f seconds, %.5f of them for the layout", result->set_up.seconds,
               result->set_up.layout_seconds);
  putchar('\n');
  streams_flush();
}

// The lines that scripts written for PETSc's bench_kspsolve look for.
static void print_headline(const Result *result, double seconds) {
  const Options *options = result->options;
  if (options->matmult) {
    print_line("Average time:", "%.5f seconds", seconds);
  } else {
    print_line("Error norm:", "%.3e", result->solve.accuracy.error_norm);
    print_line("KSP iters:", "%-3d", result->solve.scalars.iterations);
    const double pc_seconds = summarize(result->samples.pc_seconds, result->samples.count).median;
    if (options->split_ksp) print_line("PCSetUp:", "%.5f seconds", pc_seconds);
    print_line("KSPSolve:", "%.5f seconds", seconds - pc_seconds);
    if (options->split_ksp) print_line("Total Solve:", "%.5f seconds", seconds);
  }
  if (result_is_valid(result))
    print_line("FOM:", "%.3e %s", result_fom(result), result_fom_unit(result));
}

static void print_rates(const Result *result, double seconds) {
  if (!result->options->matmult)
    print_line("Throughput:", "%.3e DoF-iterations/s",
               (double)result->set_up.rows * result->solve.scalars.iterations / seconds);
  print_line("Flop rate:", "%.2f GFLOP/s", result->samples.flops / seconds / GB);
  print_line("Bandwidth:", "%.2f GB/s", result->samples.bytes / seconds / GB);
  if (result->options->roofline) print_roofline(result);
  print_line("Set-up cost:", "%.1f %s", result_set_up_iterations(result),
             result->options->matmult ? "products" : "iterations");
}

static void print_overlap(const OverlapTimes *times) {
  if (isnan(times->hidden))
    print_line("Overlap:", "there is no halo to hide");
  else
    print_line(
        "Overlap:", "%.0f%% of the halo's time hidden (compute %.3e, halo %.3e, both %.3e s)",
        100 * times->hidden, times->compute, times->halo, times->both);
}

static void print_power(const char *label, Power power) {
  if (!isnan(power.joules))
    print_line(label, "%.1f W mean, %.1f W peak", power.mean_watts, power.peak_watts);
}

static void print_slow_copy(const Result *result, const Copy *copy) {
  char devices[1024] = "";
  for (int rank = copy->first_rank; rank < comm_job()->size; rank++) {
    const Placement *place = &result->machine->placements[rank];
    if (place->copy == copy->first_rank && !strstr(devices, place->device))
      APPEND(devices, ", device %s", place->device);
  }
  print_line("Slow node:", "%s (rank %d), %.3e %s%s", printable(copy->host), copy->first_rank,
             copy->fom, result_fom_unit(result), devices);
}

static void print_copies(const Result *result) {
  print_line("Copies:", "%d, spread %.1f%% of their mean; the figures above are the first one's",
             result->diagnosis.copy_count, 100 * result->diagnosis.copy_spread);
  for (const Copy *copy = result->diagnosis.copies;
       copy < result->diagnosis.copies + result->diagnosis.copy_count; copy++)
    if (copy->slow) print_slow_copy(result, copy);
}

void print_figures(const Result *result) {
  const Options *options = result->options;
  if (options->ksp_converged_reason && !options->matmult)
    printf("Linear solve %s due to %s iterations %d\n",
           reason_is_success(result->solve.scalars.reason) ? "converged" : "did not converge",
           reason_name(result->solve.scalars.reason), result->solve.scalars.iterations);
  if (!options->print_timing) return;
  const Summary seconds = result_seconds(result);
  print_headline(result, seconds.median);
  print_line("Samples:", "%" PRId64 ", from %.3e to %.3e s, spread %.1f%% of the median",
             result->samples.count, seconds.min, seconds.max, 100 * seconds.spread);
  if (result_is_valid(result)) print_rates(result, seconds.median);
  print_line("CPU time:", "%.3g s over all ranks, in %.3g s of sampling",
             result->samples.cpu_time.seconds, result->samples.cpu_time.wall_seconds);
  if (options->measure_overlap) print_overlap(&result->diagnosis.overlap);
  print_line("Memory:", "%.4g GB at peak on the fullest rank, %.1f bytes a nonzero in all",
             result->memory.max_rank_peak_bytes / GB,
             result->memory.total_peak_bytes / fmax((double)result->set_up.nonzeros, 1));
  const Power node = result->samples.node_power, device = result->samples.device_power;
  if (!isnan(node.joules))
    print_line("Energy:", "%.4g J in the timed samples (%s)", node.joules,
               result->samples.energy_source);
  print_power("Power:", node);
  if (!isnan(device.joules))
    print_line("GPU energy:", "%.4g J in the timed samples", device.joules);
  print_power("GPU power:", device);
  if (options->per_node) print_copies(result);
}

void print_ending(const Options *options, const Verdict *verdict, const Suspects *suspects) {
  if (options->options_left) options_print_unused(options, stdout);
  print_notes();
  for (const Suspect *one = suspects->list; one < suspects->list + suspects->count; one++)
    if (options->print_timing || one->kind == SUSPECT_WRONG)
      print_line("Suspect:", "%s, rank %d on %s: %s", suspect_kind_names[one->kind], one->rank,
                 printable(one->host), one->text);
  print_rule();
  if (verdict->failure[0])
    print_line("Validation:", "FAILED (%s)", printable(verdict->failure));
  else
    print_line("Validation:", "PASSED");
  streams_flush();
}
