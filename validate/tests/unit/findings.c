// The rules behind the probes' findings, on rows made up here.
#include "probe/findings.h"
#include "base/memory.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { SIZES = 6 };
static const Route STAGED = {true, true, TRANSPORT_STAGED},
                   DIRECT = {true, true, TRANSPORT_GPU_MPI};
static const Probe probe = {"bw", .patterns = {{.messages = 1}}};
static ProbeRow rows[2 * SIZES];
static ProbeResult result;
static Finding first;

static int reset(void **state) {
  (void)state;
  static Options options;
  static Plan plan;
  result = (ProbeResult){&options, .plan = &plan, .ranks = 2, .clock = {1e-9, 3e-8}, .rows = rows};
  return 0;
}

// From 1 KiB to 32 KiB.
static void add_curve(Route route, const double mb_per_s[SIZES]) {
  for (int i = 0; i < SIZES; i++) {
    const double time = (1024 << i) / mb_per_s[i];
    rows[result.row_count++] = (ProbeRow){&probe,
                                          probe.patterns,
                                          route,
                                          .bytes = 1024 << i,
                                          .time = time,
                                          .best = time,
                                          .mb_per_s = mb_per_s[i],
                                          .streaming_messages_per_s = NAN,
                                          .timed_seconds = 0.01,
                                          .timed_intervals = 1};
  }
}

static int count_findings(void) {
  const Findings findings = findings_draw(&result);
  if (findings.count) first = findings.list[0];
  memory_release(findings.list);
  return findings.count;
}

static void a_dip_is_no_cliff(void **state) {
  (void)state;
  add_curve(STAGED, (double[]){400, 800, 1400, 1000, 1500, 1450});
  assert_int_equal(count_findings(), 0);
}

static void one_good_sample_disproves_a_cliff(void **state) {
  (void)state;
  add_curve(STAGED, (double[]){400, 800, 1400, 300, 1500, 1600});
  assert_int_equal(count_findings(), 1);
  rows[3].best /= 4;
  assert_int_equal(count_findings(), 0);
}

static void a_cliff_lies_strictly_between_its_edges(void **state) {
  (void)state;
  add_curve(STAGED, (double[]){400, 1400, 300, 900, 1500, 1600});
  MessageSize sizes[] = {{2048, 1}, {2056, 2}, {16376, 4}, {16384, 8}};
  result.halo = (HaloProfile){true, .messages = 15, .sizes = sizes, .size_count = COUNT_OF(sizes)};
  assert_int_equal(count_findings(), 1);
  assert_non_null(strstr(first.text, "recovers at 16384; 6 of the halo's 15 messages fall in it"));
}

static void device_buffers_slower_than_staging(void **state) {
  (void)state;
  add_curve(STAGED, (double[]){200, 400, 800, 1600, 3200, 6100});
  add_curve(DIRECT, (double[]){300, 500, 600, 605, 608, 610});
  assert_int_equal(count_findings(), 1);
  assert_string_equal(first.kind, "device_slower_than_staged");
  assert_non_null(strstr(first.text, "bw (D D, gpu_mpi)"));
  assert_non_null(strstr(first.text, "from 4096 to 32768 bytes, and 10.0 times slower at 32768"));
}

static void device_buffers_slower_at_two_sizes_only(void **state) {
  (void)state;
  add_curve(STAGED, (double[]){200, 400, 800, 1600, 3200, 6100});
  add_curve(DIRECT, (double[]){100, 200, 900, 2000, 4000, 9000});
  assert_int_equal(count_findings(), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_setup(a_dip_is_no_cliff, reset),
      cmocka_unit_test_setup(one_good_sample_disproves_a_cliff, reset),
      cmocka_unit_test_setup(a_cliff_lies_strictly_between_its_edges, reset),
      cmocka_unit_test_setup(device_buffers_slower_than_staging, reset),
      cmocka_unit_test_setup(device_buffers_slower_at_two_sizes_only, reset)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
