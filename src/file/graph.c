// Builds each rank's piece of the graph, gathers the pieces, and makes the whole undirected.
#include "file/graph.h"

#include "base/memory.h"
#include "comm/comm.h"
#include "file/mesh_nodes.h"

// METIS adds the weights up in 32 bits, so they are scaled to a total near this one.
enum { TOTAL_WEIGHT = 1 << 29 };

// The vertices of one rank: the mesh nodes that start among its rows.
typedef struct {
  const StoredRows *rows;
  int block_size;
  int64_t first_row; // of the first of them, among the rank's rows
  int64_t vertices;
  int64_t edges;
  LocalIndex *degree;
  LocalIndex *weight;
} Piece;

void graph_destroy(MeshGraph *graph) { RELEASE(graph->start, graph->neighbour, graph->weight); }

static LocalIndex first_row_of(const Piece *piece, int64_t vertex) {
  return (LocalIndex)(piece->first_row + vertex * piece->block_size);
}

// The last mesh node may go on in the next rank's rows, which are left out.
static int row_count_of(const Piece *piece, int64_t vertex) {
  return (int)min64(piece->block_size, piece->rows->source.rows - first_row_of(piece, vertex));
}

static int64_t neighbours_of(const Piece *piece, int64_t vertex, LocalIndex *neighbours) {
  return mesh_nodes_neighbours(piece->rows, first_row_of(piece, vertex),
                               row_count_of(piece, vertex), piece->block_size, neighbours);
}

// Collective over the team.
static Piece count_piece(const StoredRows *rows, int block_size) {
  const RowSource *source = &rows->source;
  Piece piece = {.rows = rows, .block_size = block_size};
  piece.first_row = ceil_div(source->first_row, block_size) * block_size - source->first_row;
  piece.vertices = max64(ceil_div(source->rows - piece.first_row, block_size), 0);
  piece.degree = ALLOCATE(LocalIndex, piece.vertices);
  piece.weight = ALLOCATE(LocalIndex, piece.vertices);

  const int64_t all_nonzeros = comm_sum_counts(comm_team(), stored_rows_nonzeros(rows));
  const int64_t nonzeros_per_weight = all_nonzeros / TOTAL_WEIGHT + 1;

  for (int64_t v = 0; v < piece.vertices; v++) {
    const LocalIndex first = first_row_of(&piece, v);
    const int64_t nonzeros = rows->start[first + row_count_of(&piece, v)] - rows->start[first];
    piece.weight[v] = (LocalIndex)(nonzeros / nonzeros_per_weight + 1);
    piece.degree[v] = (LocalIndex)(block_size == 1 ? nonzeros : neighbours_of(&piece, v, NULL));
    piece.edges += piece.degree[v];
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
  if (piece->block_size == 1) return gather_numbers(stored_rows_narrow(rows), piece->edges, 0);

  LocalIndex *own = ALLOCATE(LocalIndex, piece->edges);
  int64_t listed = 0;
  for (int64_t v = 0; v < piece->vertices; v++) listed += neighbours_of(piece, v, own + listed);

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

static void drop_loops_and_repeats(MeshGraph *graph) {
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

MeshGraph graph_gather(StoredRows *rows, GlobalIndex all_rows, int block_size,
                       GraphAdmission *admit, const void *context) {
  const Piece piece = count_piece(rows, block_size);
  admit(context, (double)all_rows / block_size, comm_sum(comm_team(), (double)piece.edges));

  MeshGraph graph = {.vertices = 0};
  if (comm_team()->rank == 0) graph.vertices = (LocalIndex)(all_rows / block_size);
  graph.neighbour = gather_neighbours(&piece, rows);
  graph.weight = gather_numbers(piece.weight, piece.vertices, 0);
  graph.start = gather_numbers(piece.degree, piece.vertices, 1);
  for (LocalIndex v = 0; v < graph.vertices; v++) graph.start[v + 1] += graph.start[v];
  RELEASE(piece.degree, piece.weight);

  if (!is_undirected(&graph)) add_reverse_edges(&graph);
  drop_loops_and_repeats(&graph);
  return graph;
}
