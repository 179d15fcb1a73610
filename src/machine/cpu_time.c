// Compares the CPU time that a rank got with the time that passed.
#include "machine/cpu_time.h"

#include "base/clock.h"
#include "base/notes.h"
#include "comm/comm.h"

#include <time.h>

// A rank that has its cores to itself gets nearly all of the time, even while it waits in MPI.
static const double LEAST_SHARE = 0.8;

// In a shorter time, one turn of the scheduler would count as a busy node.
static const double SHORTEST_JUDGED_SECONDS = 0.25;

CpuTime cpu_time_now(void) {
  return (CpuTime){.seconds = (double)clock() / CLOCKS_PER_SEC, .wall_seconds = clock_seconds()};
}

CpuTime cpu_time_since(CpuTime started, int working_threads) {
  const CpuTime now = cpu_time_now();
  const double seconds = now.seconds - started.seconds;
  const double wall = now.wall_seconds - started.wall_seconds;
  const double share = fmin(seconds / wall / working_threads, 1);
  return (CpuTime){.seconds = seconds, .wall_seconds = wall, .share = share};
}

CpuTime cpu_time_judge(CpuTime own, const Machine *machine, const Options *options, bool excused) {
  const Group *job = comm_job();
  CpuTime all;
  all.seconds = comm_sum(job, own.seconds);
  all.wall_seconds = comm_max(job, own.wall_seconds);
  all.share = comm_min(job, own.share);

  const double share = excused ? 1 : own.share;
  const double least = comm_min(job, share);
  const int worst = comm_first(job, share == least);
  const bool starved = least < LEAST_SHARE && all.wall_seconds >= SHORTEST_JUDGED_SECONDS;

  // Without the timings, output must be the same from run to run.
  if (starved && job->rank == 0 && options->print_timing)
    note_add("rank %d on %s got CPU time for only %.0f%% of the %.3g s measured: the node is busy "
             "with other work, or its threads wait for each other",
             worst, machine->placements[worst].host, 100 * least, all.wall_seconds);
  return all;
}
