// Settles a problem's size and partition from the options, and refuses one that cannot fit.
#include "matrix/plan.h"

#include "base/notes.h"
#include "comm/comm.h"
#include "file/matrix_file.h"

#include <inttypes.h>

// Boxes are advised from so many ranks on, if a slab's ghosts are over a share of its rows and over
// a multiple of a box's. Short of that, they would gain little.
enum { FEWEST_RANKS_FOR_BOXES = 4 };
static const double COSTLY_GHOSTS_PER_ROW = 0.25;
static const double WORTHWHILE_GHOST_RATIO = 2;

// Keeps a cube root that should be whole from rounding down.
static const double CUBE_ROOT_SLACK = 1e-9;

static int ranks_to_plan(const Options *options) {
  // A dry run of copies plans one of them.
  if (options->dry_run && options->ranks_per_copy > 0) return (int)options->ranks_per_copy;
  if (options->ranks > 0) return (int)options->ranks;
  return comm_team()->size;
}

Plan plan_create(const Options *options, const Machine *machine) {
  Plan plan = {.options = options,
               .machine = machine,
               .ranks = ranks_to_plan(options),
               .overlap = machine->backend->best_overlap,
               .format = options->format};
  if (options->given.overlap) plan.overlap = (Overlap)options->overlap;
  return plan;
}

RankCounts plan_counts(const Plan *plan, int rank) {
  if (plan_has_grid(plan)) return stencil_counts(plan->options->stencil, &plan->partition, rank);
  return (RankCounts){.rows = partition_row_count(&plan->partition, rank),
                      .nonzeros = ceil_div(plan->nonzeros, plan->ranks)};
}

static Partition partition_of_cube(const Plan *plan, int64_t side) {
  const int64_t sides[3] = {side, side, side};
  return partition_grid(plan->options->partition, sides, plan->ranks);
}

static bool rank_fits(const Plan *plan, RankMemory memory, const Partition *partition, int rank) {
  const RankCounts counts = stencil_counts(plan->options->stencil, partition, rank);
  if (counts.rows > LOCAL_INDEX_LIMIT) return false;

  const Forecast forecast = forecast_layout(&plan->memory_model, partition, rank);
  Footprint needed = footprint_of(&plan->memory_model, &forecast, &counts);
  needed.host += footprint_of_idle_rank();
  return memory_share(memory, needed) <= plan->options->memory_fraction;
}

// The ranks most likely to be the fullest are the one in the middle of the grid, and the first.
static bool cube_fits(const Plan *plan, RankMemory memory, int64_t side) {
  const Partition partition = partition_of_cube(plan, side);
  return rank_fits(plan, memory, &partition, partition_middle_rank(&partition)) &&
         rank_fits(plan, memory, &partition, 0);
}

static bool cube_exceeds_indices(const Plan *plan, int64_t side) {
  const Partition partition = partition_of_cube(plan, side);
  return partition_row_count(&partition, 0) > LOCAL_INDEX_LIMIT ||
         partition_row_count(&partition, partition_middle_rank(&partition)) > LOCAL_INDEX_LIMIT;
}

// Bisects among the sides 1, 1 + step, 1 + 2 step and so on. Returns 1 if no other fits.
static int64_t largest_side_that_fits(const Plan *plan, RankMemory memory, int64_t step) {
  int64_t steps_that_fit = 0;
  int64_t too_many_steps = (MAX_POINTS_A_SIDE - 1) / step + 1;
  while (too_many_steps - steps_that_fit > 1) {
    const int64_t steps = (steps_that_fit + too_many_steps) / 2;
    if (cube_fits(plan, memory, 1 + step * steps))
      steps_that_fit = steps;
    else
      too_many_steps = steps;
  }
  return 1 + step * steps_that_fit;
}

// Collective over the job. What -memory_fraction is a fraction of.
static RankMemory memory_to_fill(const Plan *plan) {
  const Options *options = plan->options;
  const RankMemory memory = memory_of_rank(plan->room, footprint_of_idle_rank(), options);
  if (plan->machine->backend->on_device && options->dry_run && isinf(memory.bytes.device))
    error_raise(STATUS_BAD_INPUT,
                "a dry run opens no device; give its memory with -rank_memory GB");
  comm_exit_on_error();

  const bool is_stated = options->rank_memory || options->rank_host_memory;
  if (!is_stated && plan->ranks != comm_team()->size)
    note_add("this plan gives every rank the %.3g GB that one has here; state what a rank will "
             "have with -rank_memory",
             memory.bytes.host / GB);
  return memory;
}

static int64_t side_for_memory(const Plan *plan) {
  const Options *options = plan->options;
  const RankMemory memory = memory_to_fill(plan);
  const int64_t step = options->stencil == STENCIL_Q2 ? 2 : 1; // Q2 takes only odd sides

  // Each rank counts its own idle memory, and may come to another answer.
  const int64_t own_side = largest_side_that_fits(plan, memory, step);
  const int64_t side = (int64_t)comm_min(comm_job(), (double)own_side);

  if (side == 1)
    error_raise(STATUS_BAD_INPUT,
                "-memory_fraction %g leaves a rank %.3g GB, too little for any grid",
                options->memory_fraction,
                options->memory_fraction * fmin(memory.bytes.host, memory.bytes.device) / GB);
  if (cube_exceeds_indices(plan, side + step))
    note_add("a rank holds at most %d rows, which fill less than -memory_fraction asks; use more "
             "ranks",
             LOCAL_INDEX_LIMIT);
  return side;
}

// Of the cube nearest in volume to N^3 points per rank.
static int64_t side_for_weak_scaling(const Plan *plan) {
  const double exact = (double)plan->options->n_per_rank * cbrt(plan->ranks);
  const int64_t nearest_odd = 2 * (int64_t)(exact / 2 + CUBE_ROOT_SLACK) + 1;
  const int64_t side = plan->options->stencil == STENCIL_Q2 ? nearest_odd : llround(exact);

  if (side > MAX_POINTS_A_SIDE)
    error_raise(STATUS_BAD_INPUT, "-n_per_rank gives %" PRId64 " points a side; the limit is %d",
                side, MAX_POINTS_A_SIDE);
  return side;
}

static void make_cube(int64_t sides[3], int64_t side) {
  for (int axis = 0; axis < 3; axis++) sides[axis] = side;
}

// Gives the ranks of each node neighbouring boxes.
static void place_on_nodes(Plan *plan) {
  const Options *options = plan->options;
  Partition *partition = &plan->partition;

  const bool spans_nodes = !options->dry_run && !options->per_node && plan->machine->nodes > 1;
  if (!spans_nodes) {
    partition_cluster(partition, (int)options->ranks_per_node); // as a dry run may state them
    return;
  }

  const int ranks_per_node = (int)comm_max(comm_job(), comm_node()->size);
  partition_cluster(partition, ranks_per_node);
  if (ranks_per_node > 1)
    comm_renumber_team(partition_rank_at_place(partition, comm_place_by_node()));
}

static void advise_on_partition(const Plan *plan) {
  const Options *options = plan->options;
  if (options->partition != PARTITION_ROWS || plan->ranks < FEWEST_RANKS_FOR_BOXES) return;

  const RankCounts slab = stencil_counts(options->stencil, &plan->partition, plan->ranks / 2);
  const double rows = (double)slab.rows;
  const double slab_ghosts = (double)slab.ghosts;
  const double box_ghosts = 6 * pow(rows, 2.0 / 3); // the faces of a cube

  if (slab_ghosts > COSTLY_GHOSTS_PER_ROW * rows &&
      slab_ghosts > WORTHWHILE_GHOST_RATIO * box_ghosts)
    note_add("with -partition rows a rank receives %.2g ghost values for each row it owns; "
             "-partition box would need about %.2g",
             slab_ghosts / rows, box_ghosts / rows);
}

static void size_grid(Plan *plan) {
  const Options *options = plan->options;
  int64_t sides[3] = {options->nx, options->ny, options->nz};
  if (options->n_per_rank > 0) make_cube(sides, side_for_weak_scaling(plan));
  if (options->memory_fraction > 0) make_cube(sides, side_for_memory(plan));
  comm_exit_on_error();

  plan->partition = partition_grid(options->partition, sides, plan->ranks);
  plan->nonzeros = stencil_nonzeros(options->stencil, &plan->partition.grid);
  place_on_nodes(plan);
  advise_on_partition(plan);
}

static void size_file(Plan *plan) {
  const Options *options = plan->options;
  const MatrixFileSize size = matrix_file_size(options->f);
  if (options->partition == PARTITION_BOX)
    note_add("a matrix from a file has no grid, so its boxes are ranges of rows");

  const int block_size = (int)max64(options->matload_block_size, 1);
  const int64_t mesh_nodes = size.rows / block_size;
  if (size.rows % block_size != 0)
    error_raise(STATUS_BAD_INPUT,
                "-matload_block_size %d does not divide the matrix's %" PRId64 " rows", block_size,
                size.rows);
  if (options->partition == PARTITION_METIS && mesh_nodes < plan->ranks)
    error_raise(STATUS_BAD_INPUT,
                "METIS cannot deal the matrix's %" PRId64 " nodes to %d ranks; use fewer ranks",
                mesh_nodes, plan->ranks);
  comm_exit_on_error();

  plan->partition = partition_rows(size.rows, plan->ranks, block_size);
  plan->nonzeros = size.nonzeros;
  plan->regular_block_size = (int)options->matload_block_size;
}

void plan_size(Plan *plan, Demand demand) {
  plan->memory_model =
      (MemoryModel){.options = plan->options, .machine = plan->machine, .demand = demand};
  footprint_of_idle_rank(); // measures it now, before a forecast's buffers can count as idle memory
  plan->room = memory_room(plan->machine, plan->options);

  if (plan->options->f[0])
    size_file(plan);
  else
    size_grid(plan);
}

void plan_admit(const Plan *plan, const RankCounts *share) {
  const Forecast forecast =
      forecast_layout(&plan->memory_model, &plan->partition, comm_team()->rank);
  const Footprint needed = footprint_of(&plan->memory_model, &forecast, share);
  memory_admit(
      plan->room, needed, "the problem",
      "use a smaller size, -memory_fraction or more nodes (-dry_run -ranks P sizes a job)");

  if (share->rows > LOCAL_INDEX_LIMIT)
    error_raise(STATUS_REFUSED,
                "a rank would hold %" PRId64 " rows, above the limit of %d; use more ranks",
                share->rows, LOCAL_INDEX_LIMIT);
  comm_exit_on_error();
}

void plan_admit_layout(const Plan *plan, const Survey *survey, const SplitRows *split) {
  const int64_t off_diagonal = csr_nonzeros(&split->off_diagonal);
  const RankCounts share = {.rows = split->diagonal.rows,
                            .nonzeros = split->diagonal.nonzeros + off_diagonal,
                            .off_diagonal_nonzeros = off_diagonal,
                            .ghosts = split->ghosts.count};
  const Forecast layout = forecast_of_survey(survey, split);
  const Footprint needed = footprint_of(&plan->memory_model, &layout, &share);

  char what[64];
  snprintf(what, sizeof what, "the problem in -format %s", format_names[layout.format]);
  memory_admit(plan->room, needed, what, "use -format csr or more nodes");
  comm_exit_on_error();
}
