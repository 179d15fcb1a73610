// The collective probes. S is the size of one rank's share, sums are of doubles, and the root is
// rank 0.
#include "probe/probe.h"

enum { ROOT = 0 };

static bool is_root(const Trial *trial) { return trial->job.rank == ROOT; }

// Who gets what. "All" ranks get or give the same, and "each" gets a slot of its own.
//
// A buffer is a row of slots of S bytes; `sends` and `receives` count them. What arrives comes from
// the send slot `slot` of rank `from`. With `from_step` = 1, receive slot j comes from rank j.

static Flow sum_to_all(const Trial *trial) {
  (void)trial;
  return (Flow){.sends = 1, .receives = 1, .summed = true};
}

static Flow sum_to_root(const Trial *trial) {
  return (Flow){.sends = 1, .receives = is_root(trial) ? 1 : 0, .summed = true};
}

static Flow sum_to_each(const Trial *trial) {
  return (Flow){.sends = trial->job.size, .receives = 1, .slot = trial->job.rank, .summed = true};
}

static Flow root_to_all(const Trial *trial) {
  if (is_root(trial)) return (Flow){.sends = 1};
  return (Flow){.receives = 1, .from = ROOT};
}

static Flow root_to_each(const Trial *trial) {
  const int sends = is_root(trial) ? trial->job.size : 0;
  return (Flow){.sends = sends, .receives = 1, .from = ROOT, .slot = trial->job.rank};
}

static Flow all_to_root(const Trial *trial) {
  const int receives = is_root(trial) ? trial->job.size : 0;
  return (Flow){.sends = 1, .receives = receives, .from_step = 1};
}

static Flow all_to_all(const Trial *trial) {
  return (Flow){.sends = 1, .receives = trial->job.size, .from_step = 1};
}

static Flow each_to_each(const Trial *trial) {
  const int ranks = trial->job.size;
  return (Flow){.sends = ranks, .receives = ranks, .from_step = 1, .slot = trial->job.rank};
}

// The steps. Where device buffers are staged, `outgoing` and `arrived` copy them.

static char *outgoing(const Trial *trial) {
  return buffer_outgoing(&trial->send, 0, (size_t)trial->flow.sends * (size_t)trial->bytes);
}

static char *incoming(const Trial *trial) { return trial->receive.for_mpi; }

static void arrived(const Trial *trial) {
  buffer_arrived(&trial->receive, 0, (size_t)trial->flow.receives * (size_t)trial->bytes);
}

static int doubles(const Trial *trial) { return trial->bytes / (int)sizeof(double); }

static void allreduce(Trial *trial) {
  MPI_Allreduce(outgoing(trial), incoming(trial), doubles(trial), MPI_DOUBLE, MPI_SUM,
                trial->job.comm);
  arrived(trial);
}

static void reduce(Trial *trial) {
  MPI_Reduce(outgoing(trial), incoming(trial), doubles(trial), MPI_DOUBLE, MPI_SUM, ROOT,
             trial->job.comm);
  arrived(trial);
}

static void reduce_scatter(Trial *trial) {
  MPI_Reduce_scatter(outgoing(trial), incoming(trial), trial->counts, MPI_DOUBLE, MPI_SUM,
                     trial->job.comm);
  arrived(trial);
}

static void allgather(Trial *trial) {
  MPI_Allgather(outgoing(trial), trial->bytes, MPI_BYTE, incoming(trial), trial->bytes, MPI_BYTE,
                trial->job.comm);
  arrived(trial);
}

static void allgatherv(Trial *trial) {
  MPI_Allgatherv(outgoing(trial), trial->bytes, MPI_BYTE, incoming(trial), trial->counts,
                 trial->offsets, MPI_BYTE, trial->job.comm);
  arrived(trial);
}

static void gather(Trial *trial) {
  MPI_Gather(outgoing(trial), trial->bytes, MPI_BYTE, incoming(trial), trial->bytes, MPI_BYTE, ROOT,
             trial->job.comm);
  arrived(trial);
}

static void gatherv(Trial *trial) {
  MPI_Gatherv(outgoing(trial), trial->bytes, MPI_BYTE, incoming(trial), trial->counts,
              trial->offsets, MPI_BYTE, ROOT, trial->job.comm);
  arrived(trial);
}

static void scatter(Trial *trial) {
  MPI_Scatter(outgoing(trial), trial->bytes, MPI_BYTE, incoming(trial), trial->bytes, MPI_BYTE,
              ROOT, trial->job.comm);
  arrived(trial);
}

static void scatterv(Trial *trial) {
  MPI_Scatterv(outgoing(trial), trial->counts, trial->offsets, MPI_BYTE, incoming(trial),
               trial->bytes, MPI_BYTE, ROOT, trial->job.comm);
  arrived(trial);
}

static void alltoall(Trial *trial) {
  MPI_Alltoall(outgoing(trial), trial->bytes, MPI_BYTE, incoming(trial), trial->bytes, MPI_BYTE,
               trial->job.comm);
  arrived(trial);
}

static void alltoallv(Trial *trial) {
  MPI_Alltoallv(outgoing(trial), trial->counts, trial->offsets, MPI_BYTE, incoming(trial),
                trial->counts, trial->offsets, MPI_BYTE, trial->job.comm);
  arrived(trial);
}

static void bcast(Trial *trial) {
  char *data = is_root(trial) ? outgoing(trial) : incoming(trial);
  MPI_Bcast(data, trial->bytes, MPI_BYTE, ROOT, trial->job.comm);
  arrived(trial);
}

static void reduce_bcast(Trial *trial) {
  MPI_Reduce(outgoing(trial), incoming(trial), doubles(trial), MPI_DOUBLE, MPI_SUM, ROOT,
             trial->job.comm);
  MPI_Bcast(incoming(trial), doubles(trial), MPI_DOUBLE, ROOT, trial->job.comm);
  arrived(trial);
}

static void barrier(Trial *trial) { MPI_Barrier(trial->job.comm); }

// The probe of one call, which has its step's name. Further members of its pattern follow.
#define COLLECTIVE(call, ...)                                                                      \
  {                                                                                                \
    .name = #call, .method = "t is per call, mean over ranks; S is one rank's block",              \
    .patterns = {{.step = call, .between = BETWEEN_BARRIER, __VA_ARGS__}}, .shows = SHOWS_RANKS    \
  }

// Two patterns with these members: one back to back, and one with work between its calls.
#define WITHOUT_AND_WITH_WORK(name, ...)                                                           \
  {.variant = name, __VA_ARGS__}, { .variant = name "+work", .between = BETWEEN_WORK, __VA_ARGS__ }

const Probe collective_probes[] = {
    COLLECTIVE(allreduce, .flow = sum_to_all, .sizes = SIZES_DOUBLES),
    COLLECTIVE(reduce, .flow = sum_to_root, .sizes = SIZES_DOUBLES),
    COLLECTIVE(reduce_scatter, .flow = sum_to_each, .sizes = SIZES_DOUBLES, .has_offsets = true),
    COLLECTIVE(allgather, .flow = all_to_all),
    COLLECTIVE(allgatherv, .flow = all_to_all, .has_offsets = true),
    COLLECTIVE(gather, .flow = all_to_root),
    COLLECTIVE(gatherv, .flow = all_to_root, .has_offsets = true),
    COLLECTIVE(scatter, .flow = root_to_each),
    COLLECTIVE(scatterv, .flow = root_to_each, .has_offsets = true),
    COLLECTIVE(alltoall, .flow = each_to_each),
    COLLECTIVE(alltoallv, .flow = each_to_each, .has_offsets = true),
    COLLECTIVE(bcast, .flow = root_to_all),
    {
        .name = "barrier",
        .method = "calls back to back; t is per call, mean over ranks",
        .patterns = {{.step = barrier, .sizes = SIZE_ZERO}},
        .shows = SHOWS_RANKS,
        .host_only = true,
    },
    {
        .name = "globalop",
        .method = "collectives on one double, back to back and with fixed work between calls; t is "
                  "per call, mean over ranks, and leaves out the work but not the wait for a rank "
                  "that it delayed",
        .patterns =
            {
                WITHOUT_AND_WITH_WORK("barrier", .step = barrier, .sizes = SIZE_ZERO),
                WITHOUT_AND_WITH_WORK("reduce", .step = reduce, .flow = sum_to_root,
                                      .sizes = SIZE_ONE_DOUBLE),
                WITHOUT_AND_WITH_WORK("bcast", .step = bcast, .flow = root_to_all,
                                      .sizes = SIZE_ONE_DOUBLE),
                WITHOUT_AND_WITH_WORK("allreduce", .step = allreduce, .flow = sum_to_all,
                                      .sizes = SIZE_ONE_DOUBLE),
                WITHOUT_AND_WITH_WORK("reduce-bcast", .step = reduce_bcast, .flow = sum_to_all,
                                      .sizes = SIZE_ONE_DOUBLE),
            },
        .shows = SHOWS_RANKS,
    },
    {0},
};
