// Linked in by run/simulate. With SIMULATED_MEMORY, a simulated node spends on each kernel just the
// time that its bytes take at so many GB/s.
#include "base/event_log.h"

#include <stdlib.h>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-redundant-declaration)
void smpi_execute(double seconds);
void __real_work_add(WorkKind kind, double amount);

void __wrap_work_add(WorkKind kind, double amount) {
  static double owed; // a fused kernel takes back bytes that it has counted twice
  __real_work_add(kind, amount);

  const char *gb_per_s = getenv("SIMULATED_MEMORY");
  if (kind != WORK_BYTES || !gb_per_s) return;

  owed += amount;
  if (owed > 0) {
    smpi_execute(1e-9 * owed / strtod(gb_per_s, NULL));
    owed = 0;
  }
}
// NOLINTEND(bugprone-reserved-identifier,readability-redundant-declaration)
