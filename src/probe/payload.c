#include "probe/probe.h"

#include <string.h>

enum { WORD = sizeof(uint64_t) };

static uint64_t slot_key(const Trial *trial, int rank, int slot) {
  return mix64(mix64(trial->batch) + ((uint64_t)rank << 32 | (uint64_t)slot));
}

// Small whole numbers, so that any order of adding gives the same sum. A rank contributes
// base + rank * slope, which makes that sum cheap to predict however many ranks there are.
static uint64_t sum_of_terms(uint64_t bits, double ranks, double sum_of_ranks) {
  const double sum = ranks * (double)(bits >> 44) + sum_of_ranks * (double)(1 + bits % 256);
  memcpy(&bits, &sum, WORD);
  return bits;
}

void payload_prepare(Trial *trial, int64_t steps) {
  (void)steps;
  const Flow *flow = &trial->flow;
  const size_t bytes = (size_t)trial->bytes;
  const int rank = trial->job.rank;
  for (int slot = 0; slot < flow->sends; slot++) {
    const uint64_t key = slot_key(trial, flow->summed ? 0 : rank, slot);
    char *message = trial->send.host + slot * bytes;
    for (size_t at = 0; at < bytes; at += WORD) {
      const uint64_t bits = mix64(key + at);
      const uint64_t word = flow->summed ? sum_of_terms(bits, 1, rank) : bits;
      if (at + WORD <= bytes)
        memcpy(message + at, &word, WORD);
      else
        memcpy(message + at, &word, bytes - at);
    }
  }
  buffer_copy(&trial->send, COPY_TO_DEVICE, 0, flow->sends * bytes);
  // The payload must now come from the device, or not at all.
  if (trial->send.device) memset(trial->send.host, 0, flow->sends * bytes);
}

void payload_check(Trial *trial) {
  const Flow *flow = &trial->flow;
  const size_t bytes = (size_t)trial->bytes;
  const double ranks = trial->job.size;
  buffer_copy(&trial->receive, COPY_TO_HOST, 0, flow->receives * bytes);
  for (int slot = 0; slot < flow->receives; slot++) {
    const int from = flow->summed ? 0 : rank_at(trial, flow->from + slot * flow->from_step);
    const uint64_t key = slot_key(trial, from, flow->part + slot * flow->part_step);
    const char *message = trial->receive.host + slot * bytes;
    for (size_t at = 0; at < bytes; at += WORD) {
      const uint64_t bits = mix64(key + at);
      const uint64_t word =
          flow->summed ? sum_of_terms(bits, ranks, ranks * (ranks - 1) / 2) : bits;
      const int differs = at + WORD <= bytes ? memcmp(message + at, &word, WORD)
                                             : memcmp(message + at, &word, bytes - at);
      if (!differs) continue;
      char source[32] = "the sum";
      if (!flow->summed) snprintf(source, sizeof source, "rank %d's message", from);
      verdict_fail(trial->verdict,
                   "corrupted payload of %zu bytes (%s): on rank %d, %s is wrong from byte %zu",
                   bytes, route_buffers(trial->route), trial->job.rank, source, at);
      return;
    }
  }
}
