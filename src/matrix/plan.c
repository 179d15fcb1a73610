#include "matrix/plan.h"

#include "base/notes.h"
#include "comm/comm.h"
#include "file/matrix_file.h"

#include <inttypes.h>

Plan plan_create(const Options *options, const Machine *machine) {
  // A dry run of copies plans one of them.
  const int64_t asked =
      options->dry_run && options->ranks_per_copy ? options->ranks_per_copy : options->ranks;
  return (Plan){.options = options,
                .machine = machine,
                .ranks = asked ? (int)asked : comm_team()->size,
                .overlap = options->given.overlap ? (Overlap)options->overlap
                                                  : machine->backend->best_overlap,
                .format = options->format};
}

RankCounts plan_counts(const Plan *plan, int rank) {
  if (plan_has_grid(plan)) return stencil_counts(plan->options->stencil, &plan->partition, rank);
  return (RankCounts){.rows = partition_row_count(&plan->partition, rank),
                      .nonzeros = ceil_div(plan->nonzeros, plan->ranks)};
}

static Partition cube(const Plan *plan, int64_t side) {
  return partition_grid(plan->options->partition, (int64_t[]){side, side, side}, plan->ranks);
}

// The ranks most likely to be the fullest are the first, and the one in the middle of the grid.
static bool cube_fits(const Plan *plan, RankMemory memory, int64_t side) {
  const Options *options = plan->options;
  const Partition partition = cube(plan, side);
  const int fullest[] = {partition_middle_rank(&partition), 0};
  for (int i = 0; i < COUNT_OF(fullest); i++) {
    const RankCounts counts = stencil_counts(options->stencil, &partition, fullest[i]);
    if (counts.rows > LOCAL_INDEX_LIMIT) return false;
    const Forecast forecast = forecast_layout(&plan->memory_model, &partition, fullest[i]);
    Footprint needed = footprint_of(&plan->memory_model, &forecast, &counts);
    needed.host += footprint_of_idle_rank();
    if (memory_share(memory, needed) > options->memory_fraction) return false;
  }
  return true;
}

static int64_t side_for_memory(const Plan *plan) {
  const Options *options = plan->options;
  const RankMemory memory = memory_of_rank(plan->room, footprint_of_idle_rank(), options);
  const bool on_device = plan->machine->backend->on_device;
  if (on_device && options->dry_run && isinf(memory.bytes.device))
    error_raise(STATUS_BAD_INPUT,
                "a dry run opens no device; give its memory with -rank_memory GB");
  comm_exit_on_error();
  if (!options->rank_memory && !options->rank_host_memory && plan->ranks != comm_team()->size)
    note_add("this plan gives every rank the %.3g GB that one has here; state what a rank will "
             "have with -rank_memory",
             memory.bytes.host / GB);
  // Q2 takes only odd sides.
  const int64_t step = options->stencil == STENCIL_Q2 ? 2 : 1;
  int64_t fits = 0, too_large = (MAX_POINTS_A_SIDE - 1) / step + 1;
  while (too_large - fits > 1) {
    const int64_t middle = (fits + too_large) / 2;
    *(cube_fits(plan, memory, 1 + step * middle) ? &fits : &too_large) = middle;
  }
  // Each rank has counted its own idle memory, and may have come to another answer.
  fits = (int64_t)comm_min(comm_job(), (double)fits);
  if (fits == 0)
    error_raise(STATUS_BAD_INPUT,
                "-memory_fraction %g leaves a rank %.3g GB, too little for any grid",
                options->memory_fraction,
                options->memory_fraction * fmin(memory.bytes.host, memory.bytes.device) / GB);
  const Partition next = cube(plan, 1 + step * (fits + 1));
  if (max64(partition_row_count(&next, 0),
            partition_row_count(&next, partition_middle_rank(&next))) > LOCAL_INDEX_LIMIT)
    note_add("a rank holds at most %d rows, which fill less than -memory_fraction asks; use more "
             "ranks",
             LOCAL_INDEX_LIMIT);
  return 1 + step * fits;
}

// The cube nearest in volume to N^3 points for each rank.
static void sides_for_weak_scaling(const Options *options, int ranks, int64_t sides[3]) {
  const double side = (double)options->n_per_rank * cbrt(ranks);
  for (int axis = 0; axis < 3; axis++) {
    sides[axis] = llround(side);
    if (options->stencil == STENCIL_Q2) sides[axis] = 2 * (int64_t)(side / 2 + 1e-9) + 1;
  }
  if (sides[0] > MAX_POINTS_A_SIDE)
    error_raise(STATUS_BAD_INPUT, "-n_per_rank gives %" PRId64 " points a side; the limit is %d",
                sides[0], MAX_POINTS_A_SIDE);
}

static void advise_on_partition(const Plan *plan, const Options *options) {
  const int ranks = plan->partition.ranks;
  if (options->partition != PARTITION_ROWS || ranks < 4) return;
  const RankCounts slab = stencil_counts(options->stencil, &plan->partition, ranks / 2);
  const double box_ghosts = 6 * pow((double)slab.rows, 2.0 / 3);
  if (4 * slab.ghosts > slab.rows && (double)slab.ghosts > 2 * box_ghosts)
    note_add("with -partition rows a rank receives %.2g ghost values for each row it owns; "
             "-partition box would need about %.2g",
             (double)slab.ghosts / (double)slab.rows, box_ghosts / (double)slab.rows);
}

static void size_file(Plan *plan, const Options *options) {
  const MatrixFileSize size = matrix_file_size(options->f);
  if (options->partition == PARTITION_BOX)
    note_add("a matrix from a file has no grid, so its boxes are ranges of rows");
  const int block_size = (int)max64(options->matload_block_size, 1);
  if (size.rows % block_size)
    error_raise(STATUS_BAD_INPUT,
                "-matload_block_size %d does not divide the matrix's %" PRId64 " rows", block_size,
                size.rows);
  if (options->partition == PARTITION_METIS && size.rows / block_size < plan->ranks)
    error_raise(STATUS_BAD_INPUT,
                "METIS cannot deal the matrix's %" PRId64 " nodes to %d ranks; use fewer ranks",
                size.rows / block_size, plan->ranks);
  comm_exit_on_error();
  plan->partition = partition_rows(size.rows, plan->ranks, block_size);
  plan->nonzeros = size.nonzeros;
}

static void size_grid(Plan *plan, const Options *options) {
  int64_t sides[3] = {options->nx, options->ny, options->nz};
  if (options->n_per_rank) sides_for_weak_scaling(options, plan->ranks, sides);
  if (options->memory_fraction > 0) sides[0] = sides[1] = sides[2] = side_for_memory(plan);
  comm_exit_on_error();
  plan->partition = partition_grid(options->partition, sides, plan->ranks);
  const bool spread = !options->dry_run && !options->per_node && plan->machine->nodes > 1;
  partition_group(&plan->partition, spread ? (int)comm_max(comm_job(), comm_node()->size)
                                           : (int)options->ranks_per_node);
  if (spread && plan->partition.ranks_per_node > 1)
    comm_renumber_team(partition_rank_at(&plan->partition, comm_place_by_node(), false));
  plan->nonzeros = stencil_nonzeros(options->stencil, &plan->partition.grid);
  advise_on_partition(plan, options);
}

void plan_size(Plan *plan, Demand demand) {
  plan->memory_model = (MemoryModel){plan->options, plan->machine, demand};
  footprint_of_idle_rank(); // before a forecast's buffers can count as idle memory
  plan->room = memory_room(plan->machine, plan->options);
  (plan->options->f[0] ? size_file : size_grid)(plan, plan->options);
}

void plan_admit(const Plan *plan, const RankCounts *share) {
  const Forecast forecast =
      forecast_layout(&plan->memory_model, &plan->partition, comm_team()->rank);
  memory_admit(
      plan->room, footprint_of(&plan->memory_model, &forecast, share), "the problem",
      "use a smaller size, -memory_fraction or more nodes (-dry_run -ranks P sizes a job)");
  if (share->rows > LOCAL_INDEX_LIMIT)
    error_raise(STATUS_REFUSED,
                "a rank would hold %" PRId64 " rows, above the limit of %d; use more ranks",
                share->rows, LOCAL_INDEX_LIMIT);
  comm_exit_on_error();
}

void plan_admit_layout(const Plan *plan, const Survey *survey, const SplitRows *split) {
  const int64_t foreign = csr_nonzeros(&split->off_diagonal);
  const RankCounts share = {.rows = split->diagonal.rows,
                            .nonzeros = split->diagonal.nonzeros + foreign,
                            .off_diagonal_nonzeros = foreign,
                            .ghosts = split->ghosts.count};
  const Forecast layout = forecast_of_survey(survey, split);
  char what[64];
  snprintf(what, sizeof what, "the problem in -format %s", format_names[layout.format]);
  memory_admit(plan->room, footprint_of(&plan->memory_model, &layout, &share), what,
               "use -format csr or more nodes");
  comm_exit_on_error();
}
