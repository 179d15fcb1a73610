// Energy counters, on a sysfs made in the working directory.
#include "unit.h"

#include "machine/energy.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static void put(const char *folder, const char *name, const char *text) {
  char path[256];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(path, 0700);
    *slash = '/';
  }
  FILE *file = fopen(path, "w");
  assert_non_null(file);
  fputs(text, file);
  fclose(file);
}

UNIT_TEST(rapl_sums_packages_and_survives_a_wrap) {
  const char *package = "sys/class/powercap/intel-rapl:0",
             *core = "sys/class/powercap/intel-rapl:0:0";
  EnergyMeter meter;
  energy_open(&meter, "sys");
  assert_null(meter.source);
  put(package, "name", "package-0\n");
  put(package, "max_energy_range_uj", "10000000\n");
  put(package, "energy_uj", "9000000\n");
  put(core, "name", "core\n");
  put(core, "energy_uj", "0\n");
  energy_open(&meter, "sys");
  assert_string_equal(meter.source, "rapl");
  put(package, "energy_uj", "2000000\n");
  put(core, "energy_uj", "1000000\n");
  assert_float_equal(energy_since_last(&meter), 3, 1e-6);
}

UNIT_TEST(crays_counter_comes_first) {
  EnergyMeter meter;
  put("sys/cray/pm_counters", "energy", "500 J 1700000000000000 us\n");
  energy_open(&meter, "sys");
  put("sys/cray/pm_counters", "energy", "742 J 1700000001000000 us\n");
  assert_string_equal(meter.source, "cray_pm_counters");
  assert_float_equal(energy_since_last(&meter), 242, 1e-6);
}

UNIT_TEST(the_peak_is_a_mean_over_a_second_or_more) {
  EnergyUse use = {0};
  const double joules[] = {0, 100, 150, 150, 50, 50, 400};
  for (int i = 0; i < COUNT_OF(joules); i++) {
    energy_use_add(&use, joules[i], 0.5);
    if (i == 1) assert_float_equal(energy_use_power(&use).peak_watts, 100, 1e-6);
  }
  assert_float_equal(energy_use_power(&use).mean_watts, 900 / 3.5, 1e-4);
  assert_float_equal(energy_use_power(&use).peak_watts, 300, 1e-6);
  energy_use_add(&use, NAN, 1);
  assert_true(isnan(energy_use_power(&use).peak_watts));
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(rapl_sums_packages_and_survives_a_wrap),
                                     cmocka_unit_test(crays_counter_comes_first),
                                     cmocka_unit_test(the_peak_is_a_mean_over_a_second_or_more)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
