// Makes one validated solve for each options file, all in one launch, and prints a JSON list of how
// they ended. The first file chooses the back end and the threads.
#include "bench/benchmark.h"

static void read_options(Options *options, char *path) {
  char *words[] = {"-options_file", path};
  options_parse(options, COUNT_OF(words), words);
  comm_exit_on_error();
}

int main(int argc, char **argv) {
  static Options options;
  static Machine machine;
  static Benchmark benchmark;
  comm_start(&argc, &argv);
  read_options(&options, argv[1]);
  machine_open(&machine, &options);
  Json json = {.stream = comm_job()->rank ? fopen("/dev/null", "w") : stdout};
  json_array(&json, NULL);
  for (int i = 1; i < argc; i++) {
    read_options(&options, argv[i]);
    Plan plan = benchmark_plan(&options, &machine);
    benchmark_set_up(&benchmark, &options, &machine, &plan);
    const Workload workload = benchmark_workload(&benchmark, NULL);
    samples_warm_up(&workload);

    const Result *result = &benchmark.result;
    json_object(&json, NULL);
    json_integer(&json, "iterations", result->solve.scalars.iterations);
    json_string(&json, "failure", result->verdict.failure);
    json_close(&json);

    benchmark_take_down(&benchmark);
    benchmark_destroy(&benchmark);
  }
  json_close(&json);
  machine_close(&machine, &options);
  comm_exit(STATUS_VALID);
}
