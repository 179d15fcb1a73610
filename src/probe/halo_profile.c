// Divides an iteration into kernels, halo, reductions and the rest, and lists the halo's messages.
#include "probe/halo_profile.h"

#include "base/memory.h"
#include "base/order.h"

#include <stdlib.h>

// `lengths` are in doubles. A length of 0 is padding.
static void count_sizes(HaloProfile *profile, int *lengths, size_t count) {
  qsort(lengths, count, sizeof(int), ascending_int32);
  profile->sizes = ALLOCATE(MessageSize, profile->messages);

  for (size_t i = 0; i < count; i++) {
    if (lengths[i] == 0) continue;

    const bool is_new = i == 0 || lengths[i] != lengths[i - 1];
    if (is_new) {
      profile->sizes[profile->size_count].bytes = lengths[i] * (int64_t)sizeof(double);
      profile->size_count++;
    }
    profile->sizes[profile->size_count - 1].count++;
  }
}

static void list_message_sizes(HaloProfile *profile, const HaloPlan *halo) {
  const Group *job = comm_job();

  // Every rank gives as many lengths as the one that sends the most messages.
  const int most_sends = (int)comm_max(job, halo->sends);
  int *own = ALLOCATE(int, most_sends);
  for (int i = 0; i < halo->sends; i++) own[i] = halo->to[i].count;

  int *all = comm_gather(job, own, sizeof(int) * (size_t)most_sends);
  if (all) count_sizes(profile, all, (size_t)most_sends * (size_t)job->size);
  RELEASE(own, all);
}

// The mean over the ranks.
static double kernel_seconds(const EventTotals *events) {
  const EventRecord *sum = events->sum.event;

  double seconds = 0;
  for (EventId id = 0; id < EVENT_COUNT; id++)
    if (event_is_kernel(id)) seconds += sum[id].seconds;

  // Baseline CG makes its reductions inside the events of its dot products and norms, so their
  // time was counted above. Other solvers make theirs outside every kernel's event.
  const double reductions_in_kernels = sum[EVENT_VEC_TDOT].work.amount[WORK_REDUCTIONS] +
                                       sum[EVENT_VEC_NORM].work.amount[WORK_REDUCTIONS];
  if (reductions_in_kernels > 0) seconds -= sum[EVENT_REDUCE].seconds;

  return seconds / comm_job()->size;
}

static const char *largest_share(const HaloProfile *profile) {
  const double messages = fmax(profile->halo, profile->reductions);
  if (profile->waiting > fmax(profile->memory, messages)) return "waiting";
  if (profile->memory >= messages) return "memory";
  if (profile->halo >= profile->reductions) return "halo";
  return "reductions";
}

static void divide_iteration(HaloProfile *profile, const Result *solved, double exchange_time,
                             double reduction_time) {
  // The start of a solve is spread over its iterations. A sample of -matmult is of one product
  // already, but its log is of all.
  const double sample_time = MICROSECONDS * result_seconds(solved).median;
  double iterations;
  if (solved->options->matmult) {
    iterations = (double)solved->options->its;
    profile->iteration = sample_time;
  } else {
    iterations = (double)max64(solved->solve.scalars.iterations, 1);
    profile->iteration = sample_time / iterations;
  }

  const EventTotals *events = &solved->log.events;
  const double products = events->max.event[EVENT_MAT_MULT].count;
  const double reductions = events->max.whole.work.amount[WORK_REDUCTIONS];

  profile->memory = MICROSECONDS * kernel_seconds(events) / iterations;
  profile->halo = exchange_time * products / iterations;
  profile->reductions = reduction_time * reductions / iterations;
  profile->waiting = profile->iteration - profile->memory - profile->halo - profile->reductions;
  profile->bound = largest_share(profile);
}

HaloProfile halo_profile_of(const Result *solved, const HaloPlan *halo, double exchange_time,
                            double reduction_time) {
  const SetUp *set_up = &solved->set_up;
  HaloProfile profile = {
      .measured = true,
      .rows = set_up->rows,
      .nonzeros = set_up->nonzeros,
      .messages = set_up->messages,
      .message_bytes = set_up->message_bytes,
      .max_rank_neighbours = set_up->max_rank_neighbours,
  };

  divide_iteration(&profile, solved, exchange_time, reduction_time);
  list_message_sizes(&profile, halo);
  return profile;
}
