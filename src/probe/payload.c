// Fills the send buffers with words that the receiver can predict, and checks every byte received.
#include "probe/probe.h"

#include <string.h>

enum { WORD = sizeof(uint64_t) };

// The terms of a sum are small enough for a double to hold their total over all ranks exactly.
enum { BASE_BITS = 20, STEEPEST_SLOPE = 256 };

// The bits at byte `at` of a message are mix64(key + at).
static uint64_t slot_key(const Trial *trial, int rank, int slot) {
  const uint64_t rank_and_slot = ((uint64_t)rank << 32) | (uint64_t)slot;
  return mix64(mix64(trial->batch) + rank_and_slot);
}

// In a sum, all ranks start from the same bits, and each contributes base + rank * slope. That
// makes the sum cheap to predict however many ranks there are. Both are small whole numbers, so any
// order of adding gives the same. Returns the word that holds the sum of so many ranks' terms.
static uint64_t sum_of_terms(uint64_t bits, double ranks, double sum_of_ranks) {
  const double base = (double)(bits >> (64 - BASE_BITS));
  const double slope = (double)(1 + bits % STEEPEST_SLOPE);
  const double sum = ranks * base + sum_of_ranks * slope;

  uint64_t word;
  memcpy(&word, &sum, WORD);
  return word;
}

static void fill_slot(const Trial *trial, int slot) {
  const bool summed = trial->flow.summed;
  const int rank = trial->job.rank;
  const uint64_t key = slot_key(trial, summed ? 0 : rank, slot);
  const size_t bytes = (size_t)trial->bytes;
  char *message = trial->send.host + slot * bytes;

  for (size_t at = 0; at < bytes; at += WORD) {
    uint64_t word = mix64(key + at);
    if (summed) word = sum_of_terms(word, /*ranks=*/1, /*sum_of_ranks=*/rank);

    // With a constant length, the copy of a whole word is a single store.
    if (at + WORD <= bytes)
      memcpy(message + at, &word, WORD);
    else
      memcpy(message + at, &word, bytes - at);
  }
}

void payload_prepare(Trial *trial) {
  for (int slot = 0; slot < trial->flow.sends; slot++) fill_slot(trial, slot);

  // The host's copy is wiped, so that a transfer which wrongly reads it fails the check.
  if (trial->send.device) {
    const size_t bytes = trial->flow.sends * (size_t)trial->bytes;
    buffer_copy(&trial->send, COPY_TO_DEVICE, 0, bytes);
    memset(trial->send.host, 0, bytes);
  }
}

// Whether `data` starts with the word, or with as much of it as is left of the message.
static bool holds_word(const char *data, size_t bytes_left, uint64_t word) {
  if (bytes_left >= WORD) return memcmp(data, &word, WORD) == 0;
  return memcmp(data, &word, bytes_left) == 0;
}

static void fail_at(const Trial *trial, int sender, size_t at) {
  char source[32] = "the sum";
  if (!trial->flow.summed) snprintf(source, sizeof source, "rank %d's message", sender);

  verdict_fail(trial->verdict,
               "corrupted payload of %d bytes (%s): on rank %d, %s is wrong from byte %zu",
               trial->bytes, route_buffers(trial->route), trial->job.rank, source, at);
}

static bool check_slot(const Trial *trial, int slot) {
  const Flow *flow = &trial->flow;
  const int sender = flow->summed ? 0 : rank_at(trial, flow->from + slot * flow->from_step);
  const uint64_t key = slot_key(trial, sender, flow->slot + slot * flow->slot_step);

  const double ranks = trial->job.size;
  const double sum_of_ranks = ranks * (ranks - 1) / 2;
  const size_t bytes = (size_t)trial->bytes;
  const char *message = trial->receive.host + slot * bytes;

  for (size_t at = 0; at < bytes; at += WORD) {
    uint64_t word = mix64(key + at);
    if (flow->summed) word = sum_of_terms(word, ranks, sum_of_ranks);

    if (!holds_word(message + at, bytes - at, word)) {
      fail_at(trial, sender, at);
      return false;
    }
  }
  return true;
}

void payload_check(Trial *trial) {
  buffer_copy(&trial->receive, COPY_TO_HOST, 0, trial->flow.receives * (size_t)trial->bytes);

  for (int slot = 0; slot < trial->flow.receives; slot++)
    if (!check_slot(trial, slot)) return;
}
