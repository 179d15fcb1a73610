// Finds chains from the pattern alone, and moves their entries out of CSR.
#include "layout/chains.h"

#include "base/memory.h"

#include <string.h>

// A line of neighbouring rows is cut sooner than its span asks, so that threads can share it.
enum { MOST_CHAIN_ROWS = 256 };

// Lines may be interleaved among the stored rows: those of two opposite faces, each up to two rows
// thick and with two kinds of row.
enum { MOST_INTERLEAVED = 8 };

// A chain, and where CSR has its rows.
typedef struct {
  Chain chain;
  LocalIndex first_stored;
  int stored_step;
} Found;

// ---- Finding them

static const LocalIndex *columns_of(const Csr *csr, LocalIndex stored_row) {
  return csr->column + csr->start[stored_row];
}

static LocalIndex stored_row_of(const Found *found, int member) {
  return found->first_stored + member * found->stored_step;
}

// Whether this stored row could be the chain's next.
static bool continues(const Csr *csr, const Found *found, LocalIndex stored_row) {
  const Chain *chain = &found->chain;
  const int64_t next_row = chain->first_row + (int64_t)chain->rows * chain->row_step;
  if (csr->row[stored_row] != next_row) return false;
  if (csr_row_length(csr, stored_row) != chain->width) return false;

  const LocalIndex *first = columns_of(csr, found->first_stored);
  const LocalIndex *own = columns_of(csr, stored_row);
  for (int k = 0; k < chain->width; k++)
    if (own[k] - first[k] != chain->rows * chain->ghost_step) return false;
  return true;
}

static int rows_before_cut(LocalIndex row_step) {
  const int64_t rows = min64(CHAIN_SPAN_ROWS / row_step, MOST_CHAIN_ROWS);
  return CHAIN_STEP * (int)max64(rows / CHAIN_STEP, 1);
}

// The chain from a stored row on, through every `stored_step`th. It may be that row alone.
static Found follow(const Csr *csr, const bool *is_taken, LocalIndex first, int stored_step) {
  Found found = {.chain = {.first_row = csr->row[first],
                           .width = (int32_t)csr_row_length(csr, first),
                           .rows = 1},
                 .first_stored = first,
                 .stored_step = stored_step};

  // The second row sets the steps, to which the others must keep.
  if (stored_step >= csr->stored_rows - first) return found;
  const LocalIndex second = first + stored_step;
  const LocalIndex ghost_step = columns_of(csr, second)[0] - columns_of(csr, first)[0];
  if (ghost_step < 1 || ghost_step > INT16_MAX) return found;
  found.chain.row_step = csr->row[second] - csr->row[first];
  found.chain.ghost_step = (int16_t)ghost_step;

  // A line is cut only where enough of it is left for another chain.
  const int cut = rows_before_cut(found.chain.row_step);
  for (int64_t next = second; next < csr->stored_rows; next += stored_step) {
    if (is_taken[next] || !continues(csr, &found, (LocalIndex)next)) break;

    found.chain.rows++;
    if (found.chain.rows == cut + CHAIN_STEP) {
      found.chain.rows = (int16_t)cut;
      break;
    }
  }
  return found;
}

// Returns false if no chain starts at this stored row.
static bool find_chain(const Csr *csr, const bool *is_taken, LocalIndex first, Found *found) {
  for (int stored_step = 1; stored_step <= MOST_INTERLEAVED; stored_step++) {
    *found = follow(csr, is_taken, first, stored_step);
    if (found->chain.rows >= CHAIN_STEP) return true;
  }
  return false;
}

// Lists the chains, and marks their stored rows as taken.
static Found *find_chains(const Csr *csr, bool *is_taken, ChainCounts *total) {
  Found *list = NULL;

  for (LocalIndex i = 0; i < csr->stored_rows; i++) {
    Found found;
    if (is_taken[i] || !find_chain(csr, is_taken, i, &found)) continue;

    for (int member = 0; member < found.chain.rows; member++)
      is_taken[stored_row_of(&found, member)] = true;

    list = memory_make_room(list, total->chains, sizeof *list);
    list[total->chains] = found;
    chain_counts_add(total, &found.chain);
  }
  return list;
}

// ---- Storing them

static void append_chain(Chains *chains, const Csr *csr, const Found *found) {
  const Chain *chain = &found->chain;
  chains->chain[chains->total.chains] = *chain;
  memcpy(chains->column + chains->total.columns, columns_of(csr, found->first_stored),
         sizeof(LocalIndex) * (size_t)chain->width);

  for (int end = chain_first_step(chain); end <= chain->rows; end += CHAIN_STEP) {
    const int first = (int)max64(end - CHAIN_STEP, 0);
    const int rows = end - first;
    double *step = chains->value + chains->total.values + (int64_t)first * chain->width;
    for (int r = 0; r < rows; r++) {
      const double *value = csr->value + csr->start[stored_row_of(found, first + r)];
      for (int64_t k = 0; k < chain->width; k++) step[k * rows + r] = value[k];
    }
  }
  chain_counts_add(&chains->total, chain);
}

Chains chains_take(Csr *entries) {
  bool *is_taken = ALLOCATE(bool, entries->stored_rows);
  ChainCounts total = {0};
  Found *found = find_chains(entries, is_taken, &total);

  Chains chains = {.chain = ALLOCATE(Chain, total.chains),
                   .column = ALLOCATE(LocalIndex, total.columns),
                   .value = ALLOCATE(double, total.values)};
  Csr others = csr_create_listed(entries->stored_rows - (LocalIndex)total.rows,
                                 csr_nonzeros(entries) - total.values);
  others.stored_rows = 0;

  for (LocalIndex i = 0; i < entries->stored_rows; i++) {
    const int64_t next = chains.total.chains;
    if (next < total.chains && found[next].first_stored == i)
      append_chain(&chains, entries, &found[next]);
    if (!is_taken[i]) csr_append_row(&others, entries, i);

    if (i % DISCARD_EVERY_ROWS == 0)
      memory_discard(entries->value, sizeof(double) * (size_t)entries->start[i]);
  }

  RELEASE(is_taken, found);
  csr_destroy(entries);
  *entries = others;
  return chains;
}

double chains_bytes(const ChainCounts *counts) {
  return (double)sizeof(Chain) * (double)counts->chains +
         (double)sizeof(LocalIndex) * (double)counts->columns +
         (double)sizeof(double) * (double)counts->values;
}

void chains_destroy(Chains *chains) {
  RELEASE(chains->chain, chains->column, chains->value);
  *chains = (Chains){0};
}
