#include "machine/energy.h"

#include "machine/host.h"

#include <glob.h>
#include <math.h>
#include <stdio.h>

static void add_counter(EnergyMeter *meter, const char *source, const char *folder,
                        const char *file, double joules_per_unit) {
  if (meter->count == COUNT_OF(meter->counter)) return;
  EnergyCounter *counter = &meter->counter[meter->count];
  *counter = (EnergyCounter){"", file, joules_per_unit,
                             .wraps_at = host_read_number(folder, "max_energy_range_uj", "", 0),
                             .last = host_read_number(folder, file, "", NAN)};
  snprintf(counter->folder, sizeof counter->folder, "%s", folder);
  if (isnan(counter->last)) return;
  meter->source = source;
  meter->count++;
}

// The other zones (core, uncore, psys) lie within or around these, and would count twice.
static bool is_package_or_memory(const char *zone) {
  return host_has_line(zone, "name", "package") || host_has_line(zone, "name", "dram");
}

void energy_open(EnergyMeter *meter, const char *sysfs) {
  *meter = (EnergyMeter){0};
  char path[256];
  snprintf(path, sizeof path, "%s/cray/pm_counters", sysfs);
  add_counter(meter, "cray_pm_counters", path, "energy", 1);
  if (meter->count) return;

  glob_t zones;
  snprintf(path, sizeof path, "%s/class/powercap/intel-rapl:*", sysfs);
  if (glob(path, 0, NULL, &zones)) return;
  for (size_t i = 0; i < zones.gl_pathc; i++)
    if (is_package_or_memory(zones.gl_pathv[i]))
      add_counter(meter, "rapl", zones.gl_pathv[i], "energy_uj", 1e-6);
  globfree(&zones);
}

double energy_since_last(EnergyMeter *meter) {
  double joules = 0;
  for (int i = 0; i < meter->count; i++) {
    EnergyCounter *counter = &meter->counter[i];
    const double now = host_read_number(counter->folder, counter->file, "", counter->last);
    joules += (now - counter->last + (now < counter->last ? counter->wraps_at : 0)) *
              counter->joules_per_unit;
    counter->last = now;
  }
  return joules;
}

void energy_use_add(EnergyUse *use, double joules, double seconds) {
  use->joules += joules;
  use->seconds += seconds;
  use->window_joules += joules;
  use->window_seconds += seconds;
  if (use->window_seconds < 1) return;
  use->peak_watts = fmax(use->peak_watts, use->window_joules / use->window_seconds);
  use->window_joules = use->window_seconds = 0;
}

Power energy_use_power(const EnergyUse *use) {
  const double mean = use->joules / use->seconds;
  return (Power){use->joules, mean, use->peak_watts > mean ? use->peak_watts : mean};
}
