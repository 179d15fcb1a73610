// Tells apart contents that differ by accident. Start with 0, and add one part after another.
#pragma once

#include "base/types.h"

#include <string.h>

static inline uint64_t fingerprint_add(uint64_t sum, const void *data, size_t bytes) {
  for (size_t at = 0; at < bytes; at += sizeof sum) {
    uint64_t word = 0;
    const size_t left = bytes - at;
    memcpy(&word, (const char *)data + at, left < sizeof word ? left : sizeof word);

    // The product carries each bit upwards and the shift brings it down. The 1 makes zeros count.
    sum = (sum + word + 1) * GOLDEN_RATIO_64;
    sum ^= sum >> 32;
  }
  return sum;
}

// The final 0 is added too, so that "ab", "c" differs from "a", "bc".
static inline uint64_t fingerprint_add_text(uint64_t sum, const char *text) {
  return fingerprint_add(sum, text, strlen(text) + 1);
}
