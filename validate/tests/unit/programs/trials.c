// Makes many whole runs in one launch, and prints a JSON list of whom each suspected.
// Usage: trials COUNT SEED OPTION...
// With a SEED other than 0, one bit is flipped on one rank during each run's first sample.
#include "base/memory.h"
#include "diagnose/diagnose.h"

#include <stdlib.h>
#include <string.h>

typedef enum { COEFFICIENT, HALO, WORK_VECTOR, X, TARGETS } Target;

static Benchmark benchmark;
static const Backend *sound;
static struct {
  Target target;
  int rank, countdown; // of products
  double *coefficients;
  int64_t coefficient_count;
} fault;
static double *first_answer, *last_answer;

static int64_t draw(int64_t limit) { return lrand48() % limit; }

static void flip_one_of(double *values, int64_t count, Queue queue) {
  uint64_t *bits = sound->allocate(MEMORY_PINNED, sizeof *bits);
  const uint64_t drawn = mix64((uint64_t)mrand48());
  double *value = values + (drawn >> 8) % (uint64_t)count;
  sound->copy(queue, COPY_TO_HOST, bits, value, sizeof *bits);
  sound->wait(queue);
  *bits ^= (uint64_t)1 << drawn % 64;
  sound->copy(queue, COPY_TO_DEVICE, value, bits, sizeof *bits);
  sound->wait(queue);
  sound->release(MEMORY_PINNED, bits);
}

// The longest array of the diagonal block holds values.
static DiagonalMatrix *diagonal_create(Layout *layout) {
  for (int k = 0; k < LAYOUT_ARRAYS; k++) {
    const int64_t count = (int64_t)(layout_array_bytes(layout, k) / sizeof(double));
    if (count <= fault.coefficient_count) continue;
    fault.coefficients = layout->array[k];
    fault.coefficient_count = count;
  }
  return sound->diagonal_create(layout);
}

static void pack(Queue queue, const PackCall *call) {
  sound->pack(queue, call);
  if (fault.target == HALO && fault.countdown && !--fault.countdown)
    flip_one_of(call->buffer, call->count, queue);
}

// A flip falls between two products, where it cannot race with the packing of a halo.
static void after_product(void) {
  const Operator *op = &benchmark.system.op;
  if (fault.target == HALO || !fault.countdown || --fault.countdown) return;
  const Solver *solver = &benchmark.solver;
  if (fault.target == COEFFICIENT)
    flip_one_of(fault.coefficients, fault.coefficient_count, QUEUE_COMPUTE);
  else
    flip_one_of(fault.target == X ? solver->x : solver->work[draw(solver->method->work_vectors)],
                op->rows, QUEUE_COMPUTE);
}

static void multiply(const DiagonalMatrix *matrix, const ProductCall *call) {
  sound->multiply(matrix, call);
  if (!benchmark.system.op.off_diagonal) after_product();
}

static void multiply_add(const OffDiagonalMatrix *matrix, const ProductCall *call) {
  sound->multiply_add(matrix, call);
  after_product();
}

// x, and then the norms.
static size_t read_answer(double **answer) {
  const Solver *solver = &benchmark.solver;
  const size_t rows = (size_t)solver->op->rows, norms = (size_t)solver->initial.max_iterations + 1;
  memory_release(*answer);
  *answer = ALLOCATE(double, rows + norms);
  backend_copy_now(sound, COPY_TO_HOST, *answer, solver->x, sizeof(double) * rows);
  memcpy(*answer + rows, solver->history, sizeof(double) * norms);
  return sizeof(double) * (rows + norms);
}

static bool sample_with_a_flip(long seed) {
  const Workload workload = benchmark_workload(&benchmark, NULL);
  samples_warm_up(&workload);
  const size_t bytes = read_answer(&first_answer);
  srand48((long)(mix64((uint64_t)seed) >> 16));
  fault.target = (Target)draw(TARGETS);
  fault.rank = (int)draw(comm_job()->size);
  const int products = (int)(1 + draw(benchmark.result.solve.scalars.iterations));
  fault.countdown = fault.rank == comm_job()->rank ? products : 0;
  samples_take(&workload);
  fault.countdown = 0;
  read_answer(&last_answer);
  return comm_max(comm_job(), memcmp(first_answer, last_answer, bytes) != 0) > 0;
}

static void write_trial(bool changed, Json *json) {
  const Result *result = &benchmark.result;
  json_object(json, NULL);
  json_integer(json, "target", fault.target);
  json_integer(json, "rank", fault.rank);
  json_bool(json, "changed", changed);
  json_bool(json, "valid", result_is_valid(result));
  json_integer(json, "stretches", (int64_t)result->samples.own_stretches);
  json_array(json, "suspects");
  for (int i = 0; i < result->suspects.count; i++) {
    json_array(json, NULL);
    json_string(json, NULL, suspect_kind_names[result->suspects.list[i].kind]);
    json_integer(json, NULL, result->suspects.list[i].rank);
    json_close(json);
  }
  json_close(json);
  json_close(json);
}

int main(int argc, char **argv) {
  static Options options;
  static Machine machine;
  comm_start(&argc, &argv);
  const long count = strtol(argv[1], NULL, 10), seed = strtol(argv[2], NULL, 10);
  options_parse(&options, argc - 3, argv + 3);
  comm_exit_on_error();
  machine_open(&machine, &options);
  Backend faulty = *(sound = machine.backend);
  faulty.diagonal_create = diagonal_create;
  faulty.pack = pack;
  faulty.multiply = multiply;
  faulty.multiply_add = multiply_add;
  machine.backend = &faulty;
  Json json = {.stream = comm_job()->rank ? fopen("/dev/null", "w") : stdout};
  json_array(&json, NULL);
  for (long trial = 0; trial < count; trial++) {
    Plan plan = benchmark_plan(&options, &machine);
    fault.coefficient_count = 0;
    benchmark_set_up(&benchmark, &options, &machine, &plan);
    const bool changed = seed && sample_with_a_flip(seed * count + trial);
    if (!seed) benchmark_sample(&benchmark, NULL);
    diagnose_samples(&benchmark);
    benchmark_conclude(&benchmark);
    diagnose_job(&benchmark.result);
    benchmark_complete(&benchmark.result);
    write_trial(changed, &json);
    benchmark_destroy(&benchmark);
  }
  json_close(&json);
  machine_close(&machine, &options);
  comm_exit(STATUS_VALID);
}
