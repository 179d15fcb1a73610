// Chooses the number of threads, and checks where they run. A core or a cache goes by the number of
// its first CPU, so a cpu_set_t can hold cores or caches as well.
#include "machine/cores.h"

#include "base/memory.h"
#include "base/notes.h"
#include "base/threads.h"
#include "comm/comm.h"
#include "machine/cgroup.h"
#include "machine/grant.h"
#include "machine/host.h"

#include <math.h>
#include <omp.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

// Writes ranges, as in "0-3,8", and ends with ",..." if they do not all fit.
static void list_cpus(const cpu_set_t *cpus, char *list, size_t size) {
  size_t used = 0;
  for (int first = 0; first < CPU_SETSIZE; first++) {
    if (!CPU_ISSET(first, cpus)) continue;
    if (size - used < sizeof ",1000-1001,...") {
      memcpy(list + used, ",...", sizeof ",...");
      return;
    }

    int last = first;
    while (last + 1 < CPU_SETSIZE && CPU_ISSET(last + 1, cpus)) last++;

    used += (size_t)snprintf(list + used, size - used, "%s%d", used > 0 ? "," : "", first);
    if (last > first) used += (size_t)snprintf(list + used, size - used, "-%d", last);
    first = last;
  }
}

static cpu_set_t cores_of(const cpu_set_t *cpus) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
    if (CPU_ISSET(cpu, cpus)) CPU_SET(host_core_of(cpu), &cores);
  return cores;
}

static cpu_set_t caches_of(const cpu_set_t *cpus) {
  cpu_set_t caches;
  CPU_ZERO(&caches);
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
    if (CPU_ISSET(cpu, cpus)) CPU_SET(host_cache_of(cpu), &caches);
  return caches;
}

static cpu_set_t union_of(const cpu_set_t *sets, int count) {
  cpu_set_t all;
  CPU_ZERO(&all);
  for (int i = 0; i < count; i++) CPU_OR(&all, &all, &sets[i]);
  return all;
}

// Collective over the node. For each core or cache, how many ranks have it in their own set.
static void count_claims(const cpu_set_t *own, double claims[CPU_SETSIZE]) {
  for (int i = 0; i < CPU_SETSIZE; i++) claims[i] = CPU_ISSET(i, own) ? 1 : 0;
  comm_combine(comm_node(), MPI_SUM, claims, CPU_SETSIZE);
}

// Each core is divided among the ranks that may use it.
static double share_of_cores(void) {
  const cpu_set_t cpus = threads_allowed_cpus();
  const cpu_set_t cores = cores_of(&cpus);
  double claims[CPU_SETSIZE];
  count_claims(&cores, claims);

  double share = 0;
  for (int core = 0; core < CPU_SETSIZE; core++)
    if (CPU_ISSET(core, &cores)) share += 1 / claims[core];
  return share;
}

// In bytes. Each cache is divided among the ranks that may use it. A thread that may move among
// caches still uses one at a time.
static double share_of_caches(const cpu_set_t *cpus, int threads) {
  const cpu_set_t caches = caches_of(cpus);
  double claims[CPU_SETSIZE];
  count_claims(&caches, claims);

  double share = 0;
  double largest = 0;
  for (int cache = 0; cache < CPU_SETSIZE; cache++) {
    if (!CPU_ISSET(cache, &caches)) continue;

    const double bytes = host_cache_bytes(cache);
    share += bytes / claims[cache];
    largest = fmax(largest, bytes);
  }
  return fmin(share, threads * largest);
}

// Collective over the job. All ranks get the same default, since all have the same work.
static int default_threads(void) {
  const double rounding_slack = 1e-6; // so that three thirds make one
  const double share = fmin(share_of_cores(), cgroup_cpu_quota() / comm_node()->size);
  const double least_share = comm_min(comm_job(), share + rounding_slack);

  if (!comm_allows_threads()) return 1;
  return (int)fmax(least_share, 1);
}

static int choose_threads(const Options *options) {
  int64_t threads = default_threads();

  const char *from_environment = getenv("OMP_NUM_THREADS");
  if (from_environment && *from_environment) threads = omp_get_max_threads();
  if (options->threads) threads = options->threads;
  return (int)min64(threads, omp_get_thread_limit());
}

// Whether more threads are confined to the set than it has members.
static bool is_overfull(const cpu_set_t *set, const cpu_set_t *threads, int count) {
  int confined = 0;
  for (int i = 0; i < count; i++) {
    cpu_set_t inside;
    CPU_AND(&inside, set, &threads[i]);
    if (CPU_COUNT(&inside) > 0 && CPU_EQUAL(&inside, &threads[i])) confined++;
  }
  return confined > CPU_COUNT(set);
}

// How a node's threads fit its CPUs, or its cores.
typedef struct {
  bool must_share; // this rank's threads cannot each have their own
  int reached;     // how many the node's threads may use between them
} Crowding;

// Collective over the node. `own` has the CPUs, or the cores, of each of this rank's threads.
static Crowding find_crowding(const cpu_set_t *own, int threads) {
  // Every rank sends as many sets. One that has fewer threads leaves the rest empty.
  const Group *node = comm_node();
  const int slots = (int)comm_max(node, threads);
  const int count = slots * node->size;
  cpu_set_t *all = ALLOCATE(cpu_set_t, count);
  memcpy(all + (size_t)slots * node->rank, own, sizeof *own * (size_t)threads);
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, all, slots * (int)sizeof *all, MPI_BYTE, node->comm);

  bool must_share = false;
  for (int i = 0; i < threads; i++) {
    must_share = is_overfull(&own[i], all, count);
    if (must_share) break;
  }

  // Sets that only overlap can be too few together, and then no rank is more to blame than another.
  const cpu_set_t anywhere = union_of(all, count);
  const bool some_rank_must_share = comm_max(node, must_share) != 0;
  if (!some_rank_must_share) must_share = is_overfull(&anywhere, all, count);

  memory_release(all);
  return (Crowding){.must_share = must_share, .reached = CPU_COUNT(&anywhere)};
}

// Collective over the node. Whether threads share a core while another core idles. To fill every
// hardware thread of a node is a choice, and no accident.
static bool wastes_cores(const cpu_set_t *thread_cpus, int threads, double node_threads) {
  cpu_set_t *thread_cores = ALLOCATE(cpu_set_t, threads);
  for (int i = 0; i < threads; i++) thread_cores[i] = cores_of(&thread_cpus[i]);
  const Crowding cores = find_crowding(thread_cores, threads);
  memory_release(thread_cores);
  if (!cores.must_share) return false;

  // Two of the threads are on one core, so they keep at most one fewer busy.
  const double most_busy = fmin(cores.reached, node_threads - 1);
  return most_busy < host_core_count();
}

static void warn_of_crowding(const cpu_set_t *thread_cpus, int threads) {
  const Group *job = comm_job();
  const bool shares_cpus = find_crowding(thread_cpus, threads).must_share;
  const double node_threads = comm_sum(comm_node(), threads);
  const bool shares_cores = wastes_cores(thread_cpus, threads, node_threads);

  const int crowded = (int)comm_sum_counts(job, shares_cpus);
  if (crowded > 0)
    note_add("%d of %d ranks share cores, with each other or among their own threads; start fewer, "
             "or bind each rank to cores of its own (mpirun --map-by slot:PE=T, srun -c), as "
             "OMP_PROC_BIND needs",
             crowded, job->size);

  const int paired = (int)comm_sum_counts(job, shares_cores && !shares_cpus);
  if (paired > 0)
    note_add("%d of %d ranks share cores, on their hardware threads, while other cores of the node "
             "idle; bind to cores (mpirun --bind-to core, srun --cpu-bind=cores, OMP_PLACES=cores)",
             paired, job->size);

  const double excess = comm_max(job, node_threads / cgroup_cpu_quota());
  if (excess > 1)
    note_add("a node's ranks and threads are %.3g times its cgroup's CPU quota, so they are "
             "throttled; start fewer, or raise the quota",
             excess);
}

// Collective over the node. How many cores or CPUs are in any rank's set.
static int count_on_node(const cpu_set_t *own) {
  double claims[CPU_SETSIZE];
  count_claims(own, claims);

  int count = 0;
  for (int i = 0; i < CPU_SETSIZE; i++)
    if (claims[i] > 0) count++;
  return count;
}

// Collective over the node. The cores that the job could keep busy here.
static double cores_on_offer(void) {
  const cpu_set_t granted_cpus = grant_cpus();
  const cpu_set_t granted_cores = cores_of(&granted_cpus);
  const double cpus = count_on_node(&granted_cpus);
  const double cores = count_on_node(&granted_cores);

  // Slurm's CPUs may be hardware threads or cores. Threads give the count that is never too high.
  const double allotted = grant_allotted_cpus() * cores / cpus;
  return floor(fmin(cores, fmin(allotted, cgroup_cpu_quota())));
}

// Collective over the job. `cpus` are those of this rank's threads.
static void warn_of_idle_cores(const cpu_set_t *cpus, int threads) {
  const Group *job = comm_job();
  const Group *node = comm_node();
  const cpu_set_t cores = cores_of(cpus);
  const double node_threads = comm_sum(node, threads);
  const double used = fmin(node_threads, count_on_node(&cores));
  const double offered = comm_min(node, cores_on_offer());

  const bool speaks_for_node = node->rank == 0;
  const bool is_mostly_idle = speaks_for_node && 2 * used < offered;
  const int idle_nodes = (int)comm_sum_counts(job, is_mostly_idle);
  if (idle_nodes == 0) return;

  const int nodes = (int)comm_sum_counts(job, speaks_for_node);
  const double all_used = comm_sum(job, is_mostly_idle ? used : 0);
  const double all_offered = comm_sum(job, is_mostly_idle ? offered : 0);
  note_add("the run leaves most cores idle on %d of %d nodes, where it uses %.0f of %.0f; start "
           "more ranks, or give each more cores and -threads (mpirun --map-by slot:PE=T, srun -c)",
           idle_nodes, nodes, all_used, all_offered);
}

double cores_claim(const Options *options, char *list, size_t size) {
  const int threads = choose_threads(options);
  omp_set_dynamic(0);
  omp_set_num_threads(threads);

  cpu_set_t *thread_cpus = ALLOCATE(cpu_set_t, threads);
#pragma omp parallel
  sched_getaffinity(0, sizeof *thread_cpus, &thread_cpus[omp_get_thread_num()]);

  const cpu_set_t cpus = union_of(thread_cpus, threads);
  list_cpus(&cpus, list, size);
  if (!options->dry_run) warn_of_crowding(thread_cpus, threads);
  memory_release(thread_cpus);

  // A device does its own work, and a probe times the network: neither needs the cores.
  const bool computes_on_cores = options->backend == BACKEND_CPU && !options->probe[0];
  if (computes_on_cores && !options->dry_run) warn_of_idle_cores(&cpus, threads);

  return share_of_caches(&cpus, threads);
}
