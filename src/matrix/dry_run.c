// Adds up what each rank of a plan would hold and receive, without building any of it.
#include "matrix/dry_run.h"

#include "base/memory.h"
#include "base/notes.h"
#include "comm/comm.h"
#include "file/graph.h"
#include "file/matrix_file.h"

static int64_t bytes_of_values(int64_t count) { return count * (int64_t)sizeof(double); }

static Footprint footprint_of_rank(const DryRun *dry, const Plan *plan, int rank,
                                   const RankCounts *counts) {
  Footprint footprint = footprint_of(&plan->memory_model, &dry->forecast, counts);

  if (plan_reorders(plan)) {
    // The graph has an edge for each block, if those are full.
    const double block_size = plan->partition.block_size;
    const double rows = (double)plan->partition.rows;
    const double edges = (double)dry->nonzeros / block_size / block_size;
    footprint.host += graph_order_bytes(plan->options, rank, rows, rows / block_size, edges);
  }

  footprint.host += footprint_of_idle_rank();
  return footprint;
}

static void add_rank(DryRun *dry, const Plan *plan, int rank, const RankCounts *counts) {
  const Footprint footprint = footprint_of_rank(dry, plan, rank, counts);

  if (counts->rows == 0) dry->empty_ranks++;
  dry->total_bytes += footprint.host;
  dry->bytes_per_iteration += bytes_of_iteration(&plan->memory_model, &dry->forecast, counts);
  dry->messages += counts->neighbours;
  dry->message_bytes += bytes_of_values(counts->ghosts);
  dry->off_node_bytes += bytes_of_values(counts->off_node_ghosts);

  dry->max_rank_rows = max64(dry->max_rank_rows, counts->rows);
  dry->max_rank_nonzeros = max64(dry->max_rank_nonzeros, counts->nonzeros);
  dry->max_rank_neighbours = max64(dry->max_rank_neighbours, counts->neighbours);
  dry->max_rank.host = fmax(dry->max_rank.host, footprint.host);
  dry->max_rank.device = fmax(dry->max_rank.device, footprint.device);
}

// Visits the ranks node after node. `file_shares` is NULL for a stencil.
static void add_ranks(DryRun *dry, const Plan *plan, const RankCounts *file_shares) {
  const int64_t ranks_per_node = max64(plan->options->ranks_per_node, 1);
  int64_t bytes_to_node = 0;

  for (int place = 0; place < plan->ranks; place++) {
    const int rank = partition_rank_at_place(&plan->partition, place);
    const RankCounts counts = file_shares ? file_shares[rank] : plan_counts(plan, rank);
    add_rank(dry, plan, rank, &counts);

    const bool opens_node = place % ranks_per_node == 0;
    if (opens_node) bytes_to_node = 0;
    bytes_to_node += bytes_of_values(counts.off_node_ghosts);
    dry->max_node_off_node_bytes = max64(dry->max_node_off_node_bytes, bytes_to_node);
  }
}

static Balance balance_of_shares(const RankCounts *shares, int ranks) {
  Balance balance = {0};
  for (int rank = 0; rank < ranks; rank++)
    balance_add(&balance, shares[rank].rows, shares[rank].nonzeros);
  return balance;
}

static void warn(const DryRun *dry, const Plan *plan, RankMemory memory) {
  const Options *options = plan->options;
  if (plan_reorders(plan))
    note_add("a dry run counts the rows as the file has them, before any ordering");
  if (dry->balance.ranks > 0) balance_warn(&dry->balance, options);
  if (options->f[0] && options->format > FORMAT_CSR)
    note_add(
        "a dry run sizes a file as CSR; a -format that does not suit it may need many times more");

  if (dry->max_rank_rows > LOCAL_INDEX_LIMIT)
    note_add("a rank may hold at most %d rows, so this run needs more ranks", LOCAL_INDEX_LIMIT);

  const bool memory_is_stated = options->rank_memory || options->rank_host_memory;
  const double share = memory_share(memory, dry->max_rank);
  if (memory_is_stated && share > 1)
    note_add("this run does not fit: its fullest rank needs %.3g times the memory that it has",
             share);
}

// The rank with the most rows. Its layout stands for all: a library's indices widen there first.
static int longest_rank(const Partition *partition) {
  const int middle = partition_middle_rank(partition);
  return partition_row_count(partition, 0) > partition_row_count(partition, middle) ? 0 : middle;
}

DryRun dry_run_plan(const Plan *plan) {
  const Options *options = plan->options;
  const RankMemory memory = memory_of_rank(plan->room, footprint_of_idle_rank(), options);
  const bool has_file = options->f[0] != '\0';
  const bool reports = comm_job()->rank == 0;

  RankCounts *file_shares = NULL;
  if (has_file && reports)
    file_shares = matrix_file_survey(options->f, &plan->partition, options->mat_symmetric);
  comm_exit_on_error();

  DryRun dry = {.exact = !has_file};
  if (!reports) return dry;

  dry.forecast =
      forecast_layout(&plan->memory_model, &plan->partition, longest_rank(&plan->partition));
  dry.nonzeros = plan->nonzeros;
  if (file_shares) {
    const Balance balance = balance_of_shares(file_shares, plan->ranks);
    dry.nonzeros = balance.nonzeros;
    if (!plan_reorders(plan)) dry.balance = balance;
  }

  add_ranks(&dry, plan, file_shares);
  memory_release(file_shares);

  warn(&dry, plan, memory);
  return dry;
}
