// The lines that say what a solve or -matmult run measured.
#include "report/text.h"

#include "report/lines.h"

#include <inttypes.h>

// As PETSc's -ksp_converged_reason prints it.
static void print_converged_reason(const Scalars *scalars) {
  const char *outcome = reason_is_success(scalars->reason) ? "converged" : "did not converge";
  printf("Linear solve %s due to %s iterations %d\n", outcome, reason_name(scalars->reason),
         scalars->iterations);
}

static void print_solve(const Result *result, double seconds) {
  const CheckedSolve *solve = &result->solve;
  print_line("Error norm:", "%.3e", solve->accuracy.error_norm);
  print_line("KSP iters:", "%-3d", solve->scalars.iterations);

  const Samples *samples = &result->samples;
  const double pc_seconds = summarize(samples->pc_seconds, samples->count).median;
  const bool split = result->options->split_ksp;
  if (split) print_line("PCSetUp:", "%.5f seconds", pc_seconds);
  print_line("KSPSolve:", "%.5f seconds", seconds - pc_seconds);
  if (split) print_line("Total Solve:", "%.5f seconds", seconds);
}

// The lines that scripts written for PETSc's bench_kspsolve look for.
static void print_headline(const Result *result, double seconds) {
  if (result->options->matmult)
    print_line("Average time:", "%.5f seconds", seconds);
  else
    print_solve(result, seconds);

  if (result_is_valid(result))
    print_line("FOM:", "%.3e %s", result_fom(result), result_fom_unit(result));
}

static void print_rates(const Result *result, double seconds) {
  const Options *options = result->options;
  const Samples *samples = &result->samples;

  if (!options->matmult) {
    const double dof_iterations = (double)result->set_up.rows * result->solve.scalars.iterations;
    print_line("Throughput:", "%.3e DoF-iterations/s", dof_iterations / seconds);
  }
  print_line("Flop rate:", "%.2f GFLOP/s", samples->flops / seconds / GB);
  print_line("Bandwidth:", "%.2f GB/s", samples->bytes / seconds / GB);
  if (options->roofline) print_roofline(result);

  print_line("Set-up cost:", "%.1f %s", result_set_up_iterations(result),
             options->matmult ? "products" : "iterations");
}

static void print_memory(const MemoryFigures *memory, int64_t nonzeros) {
  print_line("Memory:", "%.4g GB at peak on the fullest rank, %.1f bytes a nonzero in all",
             memory->max_rank_peak_bytes / GB,
             memory->total_peak_bytes / fmax((double)nonzeros, 1));
}

static void print_power(const char *label, const Power *power) {
  print_line(label, "%.1f W mean, %.1f W peak", power->mean_watts, power->peak_watts);
}

static void print_energy(const Samples *samples) {
  const Power *node = &samples->node_power;
  if (!isnan(node->joules)) {
    print_line("Energy:", "%.4g J in the timed samples (%s)", node->joules, samples->energy_source);
    print_power("Power:", node);
  }

  const Power *device = &samples->device_power;
  if (!isnan(device->joules)) {
    print_line("GPU energy:", "%.4g J in the timed samples", device->joules);
    print_power("GPU power:", device);
  }
}

void print_figures(const Result *result) {
  const Options *options = result->options;
  const Samples *samples = &result->samples;

  if (options->ksp_converged_reason && !options->matmult)
    print_converged_reason(&result->solve.scalars);
  if (!options->print_timing) return;

  const Summary seconds = result_seconds(result);
  print_headline(result, seconds.median);
  print_line("Samples:", "%" PRId64 ", from %.3e to %.3e s, spread %.1f%% of the median",
             samples->count, seconds.min, seconds.max, 100 * seconds.spread);
  if (result_is_valid(result)) print_rates(result, seconds.median);

  print_line("CPU time:", "%.3g s over all ranks, in %.3g s of sampling", samples->cpu_time.seconds,
             samples->cpu_time.wall_seconds);
  if (options->measure_overlap) print_overlap(&result->diagnosis.overlap);
  print_memory(&result->memory, result->set_up.nonzeros);
  print_energy(samples);
  if (options->per_node) print_copies(result);
}
