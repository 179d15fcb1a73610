#include "diagnose/peers.h"

#include "base/fingerprint.h"

uint64_t peers_hardware_key(const Machine *machine) {
  const int counts[] = {machine->own.threads, machine->on_same_device.size};
  const uint64_t key = fingerprint_add(0, counts, sizeof counts);
  return fingerprint_add_text(fingerprint_add_text(key, machine->processor), machine->device.name);
}

uint64_t peers_team_key(uint64_t key) {
  const int64_t own = (int64_t)(mix64(key + (uint64_t)comm_team()->rank) >> 24);
  return mix64((uint64_t)comm_sum_counts(comm_team(), own));
}

// By a histogram, so that no rank holds all the times.
double peers_fast_time(const Group *group, double time) {
  enum { BINS = 1024 };
  const double own = log(fmax(time, 1e-300));
  double range[] = {-own, own}, counts[BINS] = {0};
  comm_combine(group, MPI_MAX, range, COUNT_OF(range));
  const double least = -range[0], width = (range[1] - least) / (BINS - 1) + 1e-12;
  counts[lround((own - least) / width)] = 1;
  comm_combine(group, MPI_SUM, counts, BINS);
  int bin = 0;
  for (int below = (int)counts[0]; 4 * below < group->size;) below += (int)counts[++bin];
  return exp(least + bin * width);
}
