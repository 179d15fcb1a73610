// The collective probes. S is the size of one rank's block, sums are of doubles, and the root is
// rank 0.
#include "probe/probe.h"

enum { ROOT = 0 };

static bool is_root(const Trial *t) { return t->job.rank == ROOT; }
static int doubles(const Trial *t) { return t->bytes / (int)sizeof(double); }

static Flow sum_to_all(const Trial *t) {
  (void)t;
  return (Flow){1, 1, .summed = true};
}

static Flow sum_to_root(const Trial *t) { return (Flow){1, is_root(t), .summed = true}; }
static Flow sum_to_each(const Trial *t) {
  return (Flow){t->job.size, 1, .part = t->job.rank, .summed = true};
}
static Flow root_to_all(const Trial *t) { return (Flow){is_root(t), !is_root(t), .from = ROOT}; }
static Flow root_to_each(const Trial *t) {
  return (Flow){is_root(t) * t->job.size, 1, .from = ROOT, .part = t->job.rank};
}
static Flow all_to_root(const Trial *t) {
  return (Flow){1, is_root(t) * t->job.size, .from_step = 1};
}
static Flow all_to_all(const Trial *t) { return (Flow){1, t->job.size, .from_step = 1}; }
static Flow each_to_each(const Trial *t) {
  return (Flow){t->job.size, t->job.size, .from_step = 1, .part = t->job.rank};
}

// Name, flow, sizes, whether MPI takes offsets, and the call. It sends from `out` and receives into
// `in`.
#define COLLECTIVES(X)                                                                             \
  X(allreduce, sum_to_all, SIZES_DOUBLES, false,                                                   \
    MPI_Allreduce(out, in, doubles(t), MPI_DOUBLE, MPI_SUM, comm))                                 \
  X(reduce, sum_to_root, SIZES_DOUBLES, false,                                                     \
    MPI_Reduce(out, in, doubles(t), MPI_DOUBLE, MPI_SUM, ROOT, comm))                              \
  X(reduce_scatter, sum_to_each, SIZES_DOUBLES, true,                                              \
    MPI_Reduce_scatter(out, in, t->counts, MPI_DOUBLE, MPI_SUM, comm))                             \
  X(allgather, all_to_all, SIZES_BYTES, false,                                                     \
    MPI_Allgather(out, t->bytes, MPI_BYTE, in, t->bytes, MPI_BYTE, comm))                          \
  X(allgatherv, all_to_all, SIZES_BYTES, true,                                                     \
    MPI_Allgatherv(out, t->bytes, MPI_BYTE, in, t->counts, t->offsets, MPI_BYTE, comm))            \
  X(gather, all_to_root, SIZES_BYTES, false,                                                       \
    MPI_Gather(out, t->bytes, MPI_BYTE, in, t->bytes, MPI_BYTE, ROOT, comm))                       \
  X(gatherv, all_to_root, SIZES_BYTES, true,                                                       \
    MPI_Gatherv(out, t->bytes, MPI_BYTE, in, t->counts, t->offsets, MPI_BYTE, ROOT, comm))         \
  X(scatter, root_to_each, SIZES_BYTES, false,                                                     \
    MPI_Scatter(out, t->bytes, MPI_BYTE, in, t->bytes, MPI_BYTE, ROOT, comm))                      \
  X(scatterv, root_to_each, SIZES_BYTES, true,                                                     \
    MPI_Scatterv(out, t->counts, t->offsets, MPI_BYTE, in, t->bytes, MPI_BYTE, ROOT, comm))        \
  X(alltoall, each_to_each, SIZES_BYTES, false,                                                    \
    MPI_Alltoall(out, t->bytes, MPI_BYTE, in, t->bytes, MPI_BYTE, comm))                           \
  X(alltoallv, each_to_each, SIZES_BYTES, true,                                                    \
    MPI_Alltoallv(out, t->counts, t->offsets, MPI_BYTE, in, t->counts, t->offsets, MPI_BYTE,       \
                  comm))                                                                           \
  X(bcast, root_to_all, SIZES_BYTES, false,                                                        \
    MPI_Bcast(is_root(t) ? out : in, t->bytes, MPI_BYTE, ROOT, comm))

#define DEFINE_STEP(name, flow_, sizes_, has_offsets_, call)                                       \
  static void name(Trial *t) {                                                                     \
    MPI_Comm comm = t->job.comm;                                                                   \
    char *out = buffer_outgoing(&t->send, 0, (size_t)t->flow.sends * (size_t)t->bytes);            \
    char *in = t->receive.for_mpi;                                                                 \
    call;                                                                                          \
    buffer_arrived(&t->receive, 0, (size_t)t->flow.receives *(size_t)t->bytes);                    \
  }

COLLECTIVES(DEFINE_STEP)
DEFINE_STEP(reduce_bcast, , , ,
            (MPI_Reduce(out, in, doubles(t), MPI_DOUBLE, MPI_SUM, ROOT, comm),
             MPI_Bcast(in, doubles(t), MPI_DOUBLE, ROOT, comm)))

static void barrier(Trial *t) { MPI_Barrier(t->job.comm); }

#define PROBE(name, flow, sizes_, has_offsets_, call)                                              \
  {#name, "t is per call, mean over ranks; S is one rank's block",                                 \
   .patterns = {{NULL, name, flow, .sizes = (sizes_), .between = BETWEEN_BARRIER,                  \
                 .has_offsets = (has_offsets_)}},                                                  \
   .shows = SHOWS_RANKS},

#define WITHOUT_AND_WITH_WORK(variant, step, flow, sizes_)                                         \
  {variant, step, flow, .sizes = (sizes_)}, {                                                      \
    variant "+work", step, flow, .sizes = (sizes_), .between = BETWEEN_WORK                        \
  }

const Probe collective_probes[] = {
    COLLECTIVES(PROBE) //
    {"barrier", "calls back to back; t is per call, mean over ranks",
     .patterns = {{NULL, barrier, .sizes = SIZE_ZERO}}, .shows = SHOWS_RANKS, .host_only = true},
    {"globalop",
     "collectives on one double, back to back and with fixed work between calls; t is per call, "
     "mean over ranks, and leaves out the work but not the wait for a rank that it delayed",
     .patterns = {WITHOUT_AND_WITH_WORK("barrier", barrier, NULL, SIZE_ZERO),
                  WITHOUT_AND_WITH_WORK("reduce", reduce, sum_to_root, SIZE_ONE_DOUBLE),
                  WITHOUT_AND_WITH_WORK("bcast", bcast, root_to_all, SIZE_ONE_DOUBLE),
                  WITHOUT_AND_WITH_WORK("allreduce", allreduce, sum_to_all, SIZE_ONE_DOUBLE),
                  WITHOUT_AND_WITH_WORK("reduce-bcast", reduce_bcast, sum_to_all, SIZE_ONE_DOUBLE)},
     .shows = SHOWS_RANKS},
    {0}};
