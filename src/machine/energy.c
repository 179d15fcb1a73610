// Reads the energy counters of sysfs, and turns their readings into power.
#include "machine/energy.h"

#include "machine/system_files.h"

#include <glob.h>
#include <math.h>
#include <stdio.h>

// Counters move in steps of up to 0.1 s, so a shorter window would show false peaks.
static const double PEAK_WINDOW_SECONDS = 1;

static void add_counter(EnergyMeter *meter, const char *source, const char *folder,
                        const char *file, double joules_per_unit) {
  if (meter->count == COUNT_OF(meter->counter)) return;
  const double reading = system_file_number(folder, file, "", NAN);
  if (isnan(reading)) return;

  EnergyCounter *counter = &meter->counter[meter->count];
  *counter = (EnergyCounter){.file = file,
                             .joules_per_unit = joules_per_unit,
                             .wraps_at = system_file_number(folder, "max_energy_range_uj", "", 0),
                             .last = reading};
  snprintf(counter->folder, sizeof counter->folder, "%s", folder);

  meter->source = source;
  meter->count++;
}

// The other zones (core, uncore, psys) lie within or around these, and would count twice.
static bool is_package_or_memory(const char *zone) {
  return system_file_has_line(zone, "name", "package") ||
         system_file_has_line(zone, "name", "dram");
}

void energy_open(EnergyMeter *meter, const char *sysfs) {
  *meter = (EnergyMeter){0};

  char path[256];
  snprintf(path, sizeof path, "%s/cray/pm_counters", sysfs);
  add_counter(meter, "cray_pm_counters", path, "energy", 1);
  if (meter->count > 0) return;

  glob_t zones;
  snprintf(path, sizeof path, "%s/class/powercap/intel-rapl:*", sysfs);
  if (glob(path, 0, NULL, &zones) != 0) return;
  for (size_t i = 0; i < zones.gl_pathc; i++)
    if (is_package_or_memory(zones.gl_pathv[i]))
      add_counter(meter, "rapl", zones.gl_pathv[i], "energy_uj", 1e-6);
  globfree(&zones);
}

double energy_since_last(EnergyMeter *meter) {
  double joules = 0;
  for (int i = 0; i < meter->count; i++) {
    EnergyCounter *counter = &meter->counter[i];
    const double now = system_file_number(counter->folder, counter->file, "", counter->last);
    double units = now - counter->last;
    if (now < counter->last) units += counter->wraps_at;

    joules += units * counter->joules_per_unit;
    counter->last = now;
  }
  return joules;
}

void energy_use_add(EnergyUse *use, double joules, double seconds) {
  use->joules += joules;
  use->seconds += seconds;

  use->window_joules += joules;
  use->window_seconds += seconds;
  if (use->window_seconds < PEAK_WINDOW_SECONDS) return;

  use->peak_watts = fmax(use->peak_watts, use->window_joules / use->window_seconds);
  use->window_joules = 0;
  use->window_seconds = 0;
}

Power energy_use_power(const EnergyUse *use) {
  const double mean = use->joules / use->seconds;

  // Not fmax, which would give a peak where the mean is NaN.
  const double peak = use->peak_watts > mean ? use->peak_watts : mean;
  return (Power){.joules = use->joules, .mean_watts = mean, .peak_watts = peak};
}
