// Builds each rank's piece of the graph, gathers the pieces, and makes the whole undirected.
#include "file/graph.h"

#include "base/memory.h"
#include "comm/comm.h"

#include <string.h>

// METIS adds the weights up in 32 bits, so they are scaled to a total near this one.
enum { TOTAL_WEIGHT = 1 << 29 };

enum { NO_VERTEX = INT32_MAX };

// The vertices of one rank: its blocks of rows.
typedef struct {
  const StoredRows *rows;
  const LocalIndex *vertex_of_row; // for all ranks' rows; NULL if every row is a vertex
  int64_t vertices;
  int64_t edges;
  LocalIndex *degree;
  LocalIndex *weight;
} Piece;

void graph_destroy(MeshGraph *graph) {
  RELEASE(graph->start, graph->neighbour, graph->weight, graph->vertex_of_row);
}

// Collective over the team. Numbers all ranks' blocks in order, and returns that of each row.
static LocalIndex *number_blocks(const RowSource *source, LocalIndex all_rows) {
  bool *opens_block = ALLOCATE(bool, all_rows);
  memcpy(opens_block + source->first_row, source->opens_block, sizeof(bool) * (size_t)source->rows);
  WAITING_FOR_RANKS(
      MPI_Allreduce(MPI_IN_PLACE, opens_block, all_rows, MPI_C_BOOL, MPI_LOR, comm_team()->comm));

  LocalIndex *vertex_of_row = ALLOCATE(LocalIndex, all_rows);
  LocalIndex vertex = -1;
  for (LocalIndex i = 0; i < all_rows; i++) {
    if (opens_block[i]) vertex++;
    vertex_of_row[i] = vertex;
  }
  memory_release(opens_block);
  return vertex_of_row;
}

// Merges the rows from `first` to `end`, whose columns ascend, and so their vertices too. Returns
// how many vertices they meet, and lists those unless `neighbours` is NULL.
static int64_t neighbours_of(const Piece *piece, LocalIndex first, LocalIndex end,
                             LocalIndex *neighbours) {
  const StoredRows *rows = piece->rows;
  const GlobalIndex *next[LARGEST_BLOCK_SIZE]; // each row's first column that is not yet passed
  const GlobalIndex *past[LARGEST_BLOCK_SIZE];
  int count = 0;
  for (LocalIndex i = first; i < end; i++) {
    if (i > first && stored_rows_repeats_columns(rows, i)) continue;
    next[count] = rows->column + rows->start[i];
    past[count] = rows->column + rows->start[i + 1];
    count++;
  }

  int64_t found = 0;
  LocalIndex passed = -1;
  while (true) {
    int64_t least = NO_VERTEX;
    for (int r = 0; r < count; r++) {
      while (next[r] < past[r] && piece->vertex_of_row[*next[r]] <= passed) next[r]++;
      if (next[r] < past[r]) least = min64(least, piece->vertex_of_row[*next[r]]);
    }
    if (least == NO_VERTEX) return found;

    passed = (LocalIndex)least;
    if (neighbours) neighbours[found] = passed;
    found++;
  }
}

// Collective over the team.
static Piece count_piece(const StoredRows *rows, const LocalIndex *vertex_of_row) {
  const RowSource *source = &rows->source;
  Piece piece = {.rows = rows,
                 .vertex_of_row = vertex_of_row,
                 .degree = ALLOCATE(LocalIndex, source->rows),
                 .weight = ALLOCATE(LocalIndex, source->rows)};

  const int64_t all_nonzeros = comm_sum_counts(comm_team(), stored_rows_nonzeros(rows));
  const int64_t nonzeros_per_weight = all_nonzeros / TOTAL_WEIGHT + 1;

  LocalIndex first = 0;
  while (first < source->rows) {
    const LocalIndex end = block_end(source, first, source->rows);
    const int64_t nonzeros = rows->start[end] - rows->start[first];
    const int64_t degree = vertex_of_row ? neighbours_of(&piece, first, end, NULL) : nonzeros;

    piece.weight[piece.vertices] = (LocalIndex)(nonzeros / nonzeros_per_weight + 1);
    piece.degree[piece.vertices] = (LocalIndex)degree;
    piece.vertices++;
    piece.edges += degree;
    first = end;
  }
  return piece;
}

// On rank 0, returns all ranks' numbers after so many zeros.
static LocalIndex *gather_numbers(const LocalIndex *own, int64_t own_count, int leading_zeros) {
  const Group *team = comm_team();
  const int count = (int)own_count;
  int *counts = comm_gather(team, &count, sizeof count);

  int *places = NULL;
  int total = 0;
  if (team->rank == 0) {
    places = ALLOCATE(int, team->size);
    for (int rank = 0; rank < team->size; rank++) {
      places[rank] = total;
      total += counts[rank];
    }
  }

  LocalIndex *all = ALLOCATE(LocalIndex, leading_zeros + total);
  WAITING_FOR_RANKS(MPI_Gatherv(own, count, MPI_INT32_T, all + leading_zeros, counts, places,
                                MPI_INT32_T, 0, team->comm));
  RELEASE(counts, places);
  return all;
}

static LocalIndex *gather_neighbours(const Piece *piece, StoredRows *rows) {
  // Single rows are their own graph. Narrowing their columns also makes room for the gathered one.
  if (!piece->vertex_of_row) return gather_numbers(stored_rows_narrow(rows), piece->edges, 0);

  LocalIndex *own = ALLOCATE(LocalIndex, piece->edges);
  int64_t listed = 0;
  LocalIndex first = 0;
  while (first < rows->source.rows) {
    const LocalIndex end = block_end(&rows->source, first, rows->source.rows);
    listed += neighbours_of(piece, first, end, own + listed);
    first = end;
  }

  LocalIndex *all = gather_numbers(own, piece->edges, 0);
  memory_release(own);
  return all;
}

static inline uint64_t hash_edge(LocalIndex from, LocalIndex to) {
  return mix64(((uint64_t)from << 32) | (uint64_t)to);
}

// If every edge has its reverse, the edges' hashes add up to the same as their reverses'.
static bool is_undirected(const MeshGraph *graph) {
  uint64_t difference = 0;
  for (LocalIndex v = 0; v < graph->vertices; v++)
    for (LocalIndex k = graph->start[v]; k < graph->start[v + 1]; k++)
      difference += hash_edge(v, graph->neighbour[k]) - hash_edge(graph->neighbour[k], v);
  return difference == 0;
}

// Edges that had a reverse are there twice afterwards.
static void add_reverse_edges(MeshGraph *graph) {
  // next[v] is where v's next neighbour goes. It ends up at the start of v + 1, which is its own
  // place in `start`.
  LocalIndex *start = ALLOCATE(LocalIndex, graph->vertices + 2);
  LocalIndex *next = start + 1;
  for (LocalIndex v = 0; v < graph->vertices; v++) {
    for (LocalIndex k = graph->start[v]; k < graph->start[v + 1]; k++) {
      next[v + 1]++;
      next[graph->neighbour[k] + 1]++;
    }
  }
  for (LocalIndex v = 0; v < graph->vertices; v++) next[v + 1] += next[v];

  LocalIndex *neighbour = ALLOCATE(LocalIndex, 2L * graph->start[graph->vertices]);
  for (LocalIndex v = 0; v < graph->vertices; v++) {
    for (LocalIndex k = graph->start[v]; k < graph->start[v + 1]; k++) {
      const LocalIndex other = graph->neighbour[k];
      neighbour[next[v]++] = other;
      neighbour[next[other]++] = v;
    }
  }

  RELEASE(graph->start, graph->neighbour);
  graph->start = start;
  graph->neighbour = neighbour;
}

void graph_drop_loops_and_repeats(MeshGraph *graph) {
  LocalIndex *last_met_by = ALLOCATE(LocalIndex, graph->vertices);
  LocalIndex read = 0;
  LocalIndex kept = 0;

  for (LocalIndex v = 0; v < graph->vertices; v++) {
    const LocalIndex mark = v + 1; // 0 stands for no vertex
    last_met_by[v] = mark;
    for (; read < graph->start[v + 1]; read++) {
      const LocalIndex other = graph->neighbour[read];
      if (last_met_by[other] == mark) continue;
      last_met_by[other] = mark;
      graph->neighbour[kept++] = other;
    }
    graph->start[v + 1] = kept;
  }
  memory_release(last_met_by);
}

static LocalIndex *list_from_zero(LocalIndex count) {
  LocalIndex *list = ALLOCATE(LocalIndex, count);
  for (LocalIndex i = 0; i < count; i++) list[i] = i;
  return list;
}

MeshGraph graph_gather(StoredRows *rows, GlobalIndex all_rows, GraphAdmission *admit,
                       const void *context) {
  const Group *team = comm_team();
  LocalIndex *vertex_of_row = NULL;
  if (rows->source.block_size > 1)
    vertex_of_row = number_blocks(&rows->source, (LocalIndex)all_rows);
  const Piece piece = count_piece(rows, vertex_of_row);
  const int64_t vertices = comm_sum_counts(team, piece.vertices);
  admit(context, (double)vertices, comm_sum(team, (double)piece.edges));

  MeshGraph graph = {.neighbour = gather_neighbours(&piece, rows), .vertex_of_row = vertex_of_row};
  graph.weight = gather_numbers(piece.weight, piece.vertices, 0);
  graph.start = gather_numbers(piece.degree, piece.vertices, 1);
  RELEASE(piece.degree, piece.weight);
  if (team->rank != 0) return graph;

  graph.vertices = (LocalIndex)vertices;
  graph.rows = (LocalIndex)all_rows;
  if (!vertex_of_row) graph.vertex_of_row = list_from_zero(graph.rows);
  for (LocalIndex v = 0; v < graph.vertices; v++) graph.start[v + 1] += graph.start[v];

  if (!is_undirected(&graph)) add_reverse_edges(&graph);
  graph_drop_loops_and_repeats(&graph);
  return graph;
}
