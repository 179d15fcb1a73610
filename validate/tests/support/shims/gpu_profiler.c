// Stands in for ROCTx and for a Kokkos tool, and prints each range as it opens and closes.
#include <stdio.h>

int roctxRangePushA(const char *name) { return fprintf(stderr, "begin %s\n", name); }
int roctxRangePop(void) { return fputs("end\n", stderr); }
void kokkosp_push_profile_region(const char *name) { roctxRangePushA(name); }
void kokkosp_pop_profile_region(void) { roctxRangePop(); }
void kokkosp_finalize_library(void) { fputs("closed\n", stderr); }
