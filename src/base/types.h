// Index types and the few macros that every file needs.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef int64_t GlobalIndex; // a row or column of the whole matrix
typedef int32_t LocalIndex;  // a row or column of one rank's part

// Leaves room to round a row count up to whole slices and chunks without overflow.
#define LOCAL_INDEX_LIMIT (INT32_MAX - (1 << 20))

#define GB 1e9           // bytes
#define MICROSECONDS 1e6 // in a second

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

// Has the compiler check the arguments against the format, which is parameter `format_at`.
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

// Marks a function that is compiled for devices too. Their back ends define it before this header.
#ifndef KERNEL_FUNCTION
#define KERNEL_FUNCTION static inline
#endif

static inline int64_t min64(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max64(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

// A set of rows is an array of these words. Row i is bit i % 32 of word i / 32.
typedef uint32_t RowSet;
enum { SET_WORD_ROWS = 32 };
static inline int64_t row_set_words(int64_t rows) { return rows / SET_WORD_ROWS + 1; }
static inline RowSet row_set_bit(LocalIndex row) { return 1U << (row % SET_WORD_ROWS); }

// Where part `part` starts when `total` items are dealt in order, the first parts taking one more.
static inline int64_t even_split(int64_t total, int64_t parts, int64_t part) {
  return part * (total / parts) + min64(part, total % parts);
}

// 2^64 divided by the golden ratio: an odd number whose multiples scatter evenly.
#define GOLDEN_RATIO_64 UINT64_C(0x9e3779b97f4a7c15)

// Scrambles the bits. The finaliser of Steele, Lea and Flood's SplitMix64.
static inline uint64_t mix64(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31);
}
