// Runs -matmult on one rank's CPU with a run of wrong products, and prints why it failed, if it
// did. Usage: wrong_products FIRST COUNT OPTION...      FIRST counts from the start of the first
// sample.
#include "bench/benchmark.h"

#include <stdlib.h>

static Benchmark benchmark;
static const Backend *sound;
static long until_wrong, wrong_left;

static void multiply(const DiagonalMatrix *matrix, const ProductCall *call) {
  sound->multiply(matrix, call);
  if (wrong_left == 0 || --until_wrong > 0) return;

  benchmark.system.y[0] += 1e-3;
  wrong_left--;
}

int main(int argc, char **argv) {
  static Options options;
  static Machine machine;
  comm_start(&argc, &argv);
  options_parse(&options, argc - 3, argv + 3);
  machine_open(&machine, &options);

  sound = machine.backend;
  Backend faulty = *sound;
  faulty.multiply = multiply;
  machine.backend = &faulty;

  Plan plan = benchmark_plan(&options, &machine);
  benchmark_set_up(&benchmark, &options, &machine, &plan);
  const Workload workload = benchmark_workload(&benchmark, NULL);
  samples_warm_up(&workload);

  until_wrong = strtol(argv[1], NULL, 10);
  wrong_left = strtol(argv[2], NULL, 10);
  samples_take(&workload);

  printf("%s", benchmark.result.verdict.failure);
  comm_exit(STATUS_VALID);
}
