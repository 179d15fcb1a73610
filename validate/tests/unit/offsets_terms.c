// Mirror images that 32 bits cannot reach, which only a block of over 17 GB has.
#include "unit.h"

#include "base/memory.h"
#include "layout/offsets_terms.h"

static const double *count_up(void *context) {
  double *values = context;
  for (int k = 0; k < 4 * SLICE_ROWS; k++) values[k] = k + 1;
  return values;
}

// The first of three slices has a second diagonal, whose image falls on the last.
UNIT_TEST(images_out_of_reach_go_to_csr) {
  double values[4 * SLICE_ROWS];
  const int64_t start[] = {0, 2, 3, 4};
  const LocalIndex offset[] = {0, 2 * SLICE_ROWS, 0, 0};
  for (int short_by = 0; short_by < 2; short_by++) {
    const int64_t reach = 4 * SLICE_ROWS - short_by;
    Csr crowded;
    const TermLists lists = term_lists_build(
        &(Offsets){true, 3 * SLICE_ROWS, 3, start, offset, reach, count_up, values}, &crowded);
    assert_int_equal(lists.slice[2].mirrors, short_by ? 0 : 2);
    assert_int_equal(crowded.stored_rows, short_by ? SLICE_ROWS : 0);
    for (LocalIndex i = 0; i < crowded.stored_rows; i++) {
      assert_int_equal(crowded.row[i], 2 * SLICE_ROWS + i);
      assert_int_equal(crowded.column[i], i);
      assert_true(crowded.value[i] == values[SLICE_ROWS + i]);
    }
    csr_destroy(&crowded);
    memory_release(lists.slice);
    memory_release(lists.batch);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(images_out_of_reach_go_to_csr)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
