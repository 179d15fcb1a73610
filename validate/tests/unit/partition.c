// Partitions, and the closed-form counts against the rows that are really generated.
#include "unit.h"

#include "problem/split_rows.h"
#include "problem/stencil.h"
#include "problem/stencil_counts.h"

static void check_rank(StencilKind kind, const Partition *partition, int rank) {
  RowSource *source = stencil_rows(kind, NO_SEED, partition, rank);
  SplitRows blocks;
  assert_true(split_rows_examine(&blocks, source));
  int neighbours = 0;
  for (int k = 0, last = -1; k < blocks.ghosts.count; k++) {
    const int owner = partition_owner(partition, blocks.ghosts.column[k]);
    assert_int_not_equal(owner, rank);
    assert_in_range(blocks.ghosts.column[k], partition_first_row(partition, owner),
                    partition_first_row(partition, owner + 1) - 1);
    neighbours += owner != last;
    last = owner;
  }
  const RankCounts counts = stencil_counts(kind, partition, rank);
  assert_int_equal(counts.rows, source->rows);
  assert_int_equal(counts.off_diagonal_nonzeros,
                   blocks.coupled_before[ceil_div(source->rows, UNIT_ROWS)].entries);
  assert_int_equal(counts.nonzeros - counts.off_diagonal_nonzeros, blocks.diagonal.nonzeros);
  assert_int_equal(counts.ghosts, blocks.ghosts.count);
  assert_int_equal(counts.neighbours, neighbours);
  split_rows_destroy(&blocks);
  source->destroy(source);
}

UNIT_TEST(counts_match_generated_rows) {
  for (int trial = 0; trial < 300; trial++) {
    const StencilKind kind = trial % 3;
    int64_t sides[3];
    for (int axis = 0; axis < 3; axis++) sides[axis] = (2 + random_below(9)) | (kind == STENCIL_Q2);
    const Partition partition = partition_grid(trial % 2, sides, 1 + (int)random_below(40));
    for (int rank = 0; rank < partition.ranks; rank++) check_rank(kind, &partition, rank);
    assert_int_equal(partition_first_row(&partition, 0), 0);
  }
}

UNIT_TEST(ranks_beyond_row_two_to_the_31) {
  for (PartitionKind kind = PARTITION_ROWS; kind <= PARTITION_BOX; kind++) {
    const Partition partition = partition_grid(kind, (int64_t[]){2049, 2049, 2049}, 999983);
    assert_true(partition_first_row(&partition, 876543) > (1LL << 32));
    check_rank(STENCIL_27, &partition, 876543);
    check_rank(STENCIL_Q2, &partition, partition.ranks - 1);
  }
}

UNIT_TEST(first_boxes_take_the_remainder) {
  const Partition partition = partition_grid(PARTITION_BOX, (int64_t[]){255, 255, 255}, 8);
  const Box first = partition_frame(&partition, 0).box, last = partition_frame(&partition, 7).box;
  assert_int_equal(box_volume(&first), 128 * 128 * 128);
  assert_int_equal(box_volume(&last), 127 * 127 * 127);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(counts_match_generated_rows),
                                     cmocka_unit_test(ranks_beyond_row_two_to_the_31),
                                     cmocka_unit_test(first_boxes_take_the_remainder)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
