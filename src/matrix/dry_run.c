#include "matrix/dry_run.h"

#include "base/memory.h"
#include "base/notes.h"
#include "comm/comm.h"
#include "file/graph.h"
#include "file/matrix_file.h"

static void add_rank(DryRun *dry, const Plan *plan, int rank, const RankCounts *counts) {
  const Options *options = plan->options;
  Footprint footprint = footprint_of(&plan->memory_model, &dry->forecast, counts);
  if (reorders(options)) {
    const double size = plan->partition.block_size, nodes = (double)plan->partition.rows / size;
    footprint.host +=
        8 * nodes + (rank ? 0 : graph_bytes(options, nodes, (double)dry->nonzeros / size / size));
  }
  footprint.host += footprint_of_idle_rank();
  dry->messages += counts->neighbours;
  dry->message_bytes += counts->ghosts * (int64_t)sizeof(double);
  dry->empty_ranks += counts->rows == 0;
  dry->max_rank_rows = max64(dry->max_rank_rows, counts->rows);
  dry->max_rank_nonzeros = max64(dry->max_rank_nonzeros, counts->nonzeros);
  dry->max_rank_neighbours = max64(dry->max_rank_neighbours, counts->neighbours);
  dry->max_rank.host = fmax(dry->max_rank.host, footprint.host);
  dry->max_rank.device = fmax(dry->max_rank.device, footprint.device);
  dry->total_bytes += footprint.host;
  dry->bytes_per_iteration += bytes_of_iteration(&plan->memory_model, &dry->forecast, counts);
}

static void warn(const DryRun *dry, const Options *options, RankMemory memory) {
  if (reorders(options))
    note_add("a dry run counts the rows as the file has them, before any ordering");
  if (dry->balance.ranks) balance_warn(&dry->balance, options);
  if (options->f[0] && options->format > FORMAT_CSR)
    note_add(
        "a dry run sizes a file as CSR; a -format that does not suit it may need many times more");
  if (dry->max_rank_rows > LOCAL_INDEX_LIMIT)
    note_add("a rank may hold at most %d rows, so this run needs more ranks", LOCAL_INDEX_LIMIT);
  const double share = memory_share(memory, dry->max_rank);
  if ((options->rank_memory || options->rank_host_memory) && share > 1)
    note_add("this run does not fit: its fullest rank needs %.3g times the memory that it has",
             share);
}

// Its layout stands for all: a library's indices widen there first.
static int longest_rank(const Partition *partition) {
  const int middle = partition_middle_rank(partition);
  return partition_row_count(partition, 0) > partition_row_count(partition, middle) ? 0 : middle;
}

DryRun dry_run_plan(const Plan *plan) {
  const Options *options = plan->options;
  const RankMemory memory = memory_of_rank(plan->room, footprint_of_idle_rank(), options);
  const bool reports = comm_job()->rank == 0;
  RankCounts *shares = NULL;
  if (options->f[0] && reports)
    shares = matrix_file_survey(options->f, &plan->partition, options->mat_symmetric);
  comm_exit_on_error();
  DryRun dry = {.exact = !options->f[0]};
  if (!reports) return dry;
  dry.forecast =
      forecast_layout(&plan->memory_model, &plan->partition, longest_rank(&plan->partition));
  dry.nonzeros = plan->nonzeros;
  if (shares) {
    Balance balance = {0};
    for (int rank = 0; rank < plan->ranks; rank++)
      balance_add(&balance, shares[rank].rows, shares[rank].nonzeros);
    dry.nonzeros = balance.nonzeros;
    if (!reorders(options)) dry.balance = balance;
  }

  for (int64_t place = 0, of_node = 0; place < plan->ranks; place++) {
    const int rank = partition_rank_at(&plan->partition, (int)place, false);
    const RankCounts counts = shares ? shares[rank] : plan_counts(plan, rank);
    add_rank(&dry, plan, rank, &counts);
    if (place % max64(options->ranks_per_node, 1) == 0) of_node = 0;
    dry.off_node_bytes += 8 * counts.off_node_ghosts;
    of_node += 8 * counts.off_node_ghosts;
    dry.max_node_off_node_bytes = max64(dry.max_node_off_node_bytes, of_node);
  }
  memory_release(shares);
  warn(&dry, options, memory);
  return dry;
}
