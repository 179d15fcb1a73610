// What the sweep does with a chunk's A x while it is in cache: it adds the rows to CG's sums, and
// in one-sweep CG divides them by the diagonal. An unfinished row keeps its Ap, and adds only its
// residual.
#include "backend/cpu/cpu.h"

#include "backend/cpu/lane_sums.h"

SPECIALISED void sum_vector(int sum_count, const RowOutput *output, int64_t first,
                            LaneMask unfinished, LaneSums *sums) {
  const LaneRows rows = {.first = first, .adjoin = true};
  const Lanes ap = load_rows(output->y, rows);
  const Lanes counted = select_lanes(unfinished, (Lanes){0}, ap);
  const Lanes y = add_product_terms(sums, sum_count, output, rows, counted);
  if (sum_count < SUM_COUNT) return;

  add_residual_terms(sums, output, rows);
  store_rows(output->y, rows, select_lanes(unfinished, ap, y));
}

SPECIALISED void sum_rows(int sum_count, RowOutput output, RowRange chunk, Sums *totals) {
  LaneSums sums = {0};
  int64_t row = chunk.first;

  for (; row + SET_WORD_ROWS <= chunk.end; row += SET_WORD_ROWS) {
    const RowSet word = output.unfinished ? output.unfinished[row / SET_WORD_ROWS] : 0;
    UNROLLED for (int bit = 0; bit < SET_WORD_ROWS; bit += LANES) {
      sum_vector(sum_count, &output, row + bit, lanes_of_bits(word, bit), &sums);
    }
  }

  const Sums of_lanes = total_of_lanes(sum_count, &sums);
  cpu_add_to_totals(totals->sum, sum_count, &of_lanes, 1);

  for (; row < chunk.end; row++)
    add_terms(totals->sum, sum_count,
              store_row(&output, sum_count, (LocalIndex)row, output.y[row]));
}

void cpu_sum_chunk(const RowOutput *output, RowRange chunk, Sums *sums) {
  if (output->z)
    sum_rows(SUM_COUNT, *output, chunk, sums);
  else
    sum_rows(1, *output, chunk, sums);
}
