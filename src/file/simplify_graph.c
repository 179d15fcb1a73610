// Readies a graph for RCM and METIS: finds the mesh nodes whose rows lie apart, and sets aside the
// rows that belong to no place in the mesh.
#include "base/memory.h"
#include "file/graph.h"

// ---- Merging vertices that are alike

// Two vertices are alike if no more than one in so many of their neighbours is unshared. On a grid,
// a point of the surface and the one beneath it differ in one in five, or less beside a support.
enum { ALIKE_ONE_IN = 9 };

// More are not one mesh node but a dense piece of the matrix, which ranks may have to share.
enum { MOST_MEMBERS = 32 };

// The search costs several times what ordering does, so about this many vertices try it first.
enum { SAMPLED_VERTICES = 1021 };

enum { UNMERGED = -1 };

typedef struct {
  const MeshGraph *graph;
  LocalIndex *marked_by; // the last leader that was this vertex or its neighbour, plus 1
  LocalIndex *merged;    // each vertex's new number, or UNMERGED
} Search;

// For a neighbour of the leader. Each of the two counts among its own neighbours, as in a row.
static bool is_like_leader(const Search *search, LocalIndex leader, LocalIndex vertex) {
  const MeshGraph *graph = search->graph;
  const int64_t leader_length = graph_degree(graph, leader) + 1;
  const int64_t length = graph_degree(graph, vertex) + 1;
  const int64_t allowed = (leader_length + length) / ALIKE_ONE_IN;
  if (length - leader_length > allowed) return false;

  // For each neighbour that the leader lacks, the leader has one more that this vertex lacks.
  int64_t unshared = leader_length - length;
  for (LocalIndex k = graph->start[vertex]; k < graph->start[vertex + 1]; k++) {
    if (unshared > allowed) break;
    if (search->marked_by[graph->neighbour[k]] != leader + 1) unshared += 2;
  }
  return unshared <= allowed;
}

// Lists the leader, and then its unmerged neighbours that are like it. Returns how many that makes.
static int list_members(const Search *search, LocalIndex leader, LocalIndex *members) {
  const MeshGraph *graph = search->graph;
  const LocalIndex *neighbours = graph->neighbour + graph->start[leader];
  const LocalIndex degree = graph_degree(graph, leader);

  search->marked_by[leader] = leader + 1;
  for (LocalIndex k = 0; k < degree; k++) search->marked_by[neighbours[k]] = leader + 1;

  int count = 0;
  members[count++] = leader;
  for (LocalIndex k = 0; k < degree && count < MOST_MEMBERS; k++) {
    const LocalIndex vertex = neighbours[k];
    if (search->merged[vertex] == UNMERGED && is_like_leader(search, leader, vertex))
      members[count++] = vertex;
  }
  return count;
}

static bool most_are_like_another(const Search *search) {
  // An odd stride does not fall in step with a mesh whose sides are powers of two.
  const LocalIndex stride = (search->graph->vertices / SAMPLED_VERTICES) | 1;
  int sampled = 0;
  int like_another = 0;

  for (int64_t v = 0; v < search->graph->vertices; v += stride) {
    if (graph_degree(search->graph, (LocalIndex)v) == 0) continue;
    LocalIndex members[MOST_MEMBERS];
    sampled++;
    if (list_members(search, (LocalIndex)v, members) > 1) like_another++;
  }
  return 2 * like_another > sampled;
}

// Numbers the merged vertices, lists their members one after another, and returns how many there
// are of the former.
static LocalIndex find_members(const Search *search, LocalIndex *members) {
  LocalIndex merged_vertices = 0;
  for (LocalIndex v = 0; v < search->graph->vertices; v++) {
    if (search->merged[v] != UNMERGED) continue;

    const int count = list_members(search, v, members);
    for (int i = 0; i < count; i++) search->merged[members[i]] = merged_vertices;
    members += count;
    merged_vertices++;
  }
  return merged_vertices;
}

static void contract(MeshGraph *graph, const LocalIndex *merged, const LocalIndex *members,
                     LocalIndex vertices) {
  MeshGraph small = {.vertices = vertices,
                     .start = ALLOCATE(LocalIndex, vertices + 1),
                     .neighbour = ALLOCATE(LocalIndex, graph->start[graph->vertices]),
                     .weight = ALLOCATE(LocalIndex, vertices),
                     .rows = graph->rows,
                     .vertex_of_row = graph->vertex_of_row};

  LocalIndex edges = 0;
  for (LocalIndex i = 0; i < graph->vertices; i++) {
    const LocalIndex member = members[i];
    for (LocalIndex k = graph->start[member]; k < graph->start[member + 1]; k++)
      small.neighbour[edges++] = merged[graph->neighbour[k]];
    small.start[merged[member] + 1] = edges;
    small.weight[merged[member]] += graph->weight[member];
  }
  graph_drop_loops_and_repeats(&small);

  for (LocalIndex i = 0; i < small.rows; i++)
    small.vertex_of_row[i] = merged[small.vertex_of_row[i]];
  RELEASE(graph->start, graph->neighbour, graph->weight);
  *graph = small;
}

void graph_merge_alike(MeshGraph *graph, LocalIndex fewest_vertices) {
  const Search search = {.graph = graph,
                         .marked_by = ALLOCATE(LocalIndex, graph->vertices),
                         .merged = ALLOCATE(LocalIndex, graph->vertices)};
  for (LocalIndex v = 0; v < graph->vertices; v++) search.merged[v] = UNMERGED;

  if (most_are_like_another(&search)) {
    LocalIndex *members = ALLOCATE(LocalIndex, graph->vertices);
    const LocalIndex vertices = find_members(&search, members);
    if (vertices >= fewest_vertices) contract(graph, search.merged, members, vertices);
    memory_release(members);
  }
  RELEASE(search.marked_by, search.merged);
}

// ---- Dense vertices

// A constraint joins parts of the mesh that lie far apart. It shows by having this many times the
// neighbours that its neighbours have; the corner of a quartic element has under four times.
enum { DENSE_RATIO = 5 };
// Too few neighbours to be worth that test.
enum { SPARSE_DEGREE = 32 };

static bool is_dense(const MeshGraph *graph, LocalIndex vertex) {
  const int64_t degree = graph_degree(graph, vertex);
  if (degree <= SPARSE_DEGREE) return false;

  int64_t their_degrees = 0;
  for (LocalIndex k = graph->start[vertex]; k < graph->start[vertex + 1]; k++)
    their_degrees += graph_degree(graph, graph->neighbour[k]);
  return degree * degree > DENSE_RATIO * their_degrees;
}

bool *graph_cut_off_dense(MeshGraph *graph) {
  bool *dense = ALLOCATE(bool, graph->vertices);
  bool any = false;
  for (LocalIndex v = 0; v < graph->vertices; v++) {
    dense[v] = is_dense(graph, v);
    if (dense[v]) any = true;
  }
  if (!any) return dense;

  // Their edges become loops, which are dropped.
  for (LocalIndex v = 0; v < graph->vertices; v++)
    for (LocalIndex k = graph->start[v]; k < graph->start[v + 1]; k++)
      if (dense[v] || dense[graph->neighbour[k]]) graph->neighbour[k] = v;
  graph_drop_loops_and_repeats(graph);
  return dense;
}
