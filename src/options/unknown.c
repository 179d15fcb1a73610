// What to say about an option that is not in the table.
#include "base/error.h"
#include "base/patterns.h"
#include "options/table.h"

#include <ctype.h>
#include <string.h>

// What PETSc's users bring along. The first to match counts.
static const struct {
  const char *names, *instead;
} foreign[] = {
    {"ksp_convergence_test ksp_min_it ksp_check_norm_iteration ksp_lag_norm ksp_converged_maxits",
     "-fixed_its K runs exactly K iterations, without a convergence test"},
    {"sf_* vecscatter_* build_twosided",
     "halocg exchanges its halo with persistent sends and receives, like PETSc's basic star "
     "forest; -transport and -overlap vary that"},
    {"debug info ksp_monitor_* ksp_view_* mat_view* vec_view* options_view",
     "-ksp_view, -ksp_monitor, -log_view and -json show what a run does"},
    {"log_* memory_view malloc_*", "-log_view prints the events, and every run its peak memory"},
    {"start_in_debugger stop_for_debugger on_error_* fp_trap no_signal_handler",
     "halocg has no debugging aids; start it under a debugger"},
    {"ksp_error_if_not_converged", "a solve that does not converge always exits with status 1"},
    {"dm_mat_type dm_vec_type", "-backend or -mat_type picks the back end"},
    {"dm_* da_*", "-stencil, -n and -partition set the grid, and -f reads a matrix"},
    {"ksp_initial_guess* ksp_guess_*", "every solve starts from zero"},
    {"pc_* mg_* sub_* ksp_pc_side", "the preconditioner is -pc_type jacobi or none, on the left"},
    {"snes_* ts_* tao_* eps_*", "halocg runs only a linear solve, -matmult or a -probe"},
    {"mat_*", "-format picks the layout, and -mat_type the back end"},
    {"device_* cuda_* hip_* kokkos_*", "-backend and -device_map pick the devices"},
    {"np", "the launcher sets the ranks, as in mpirun -n 4 halocg"},
    {"omp_num_threads", "-threads or OMP_NUM_THREADS sets the threads"},
};

static int edit_distance(const char *typed, const char *known) {
  enum { LONGEST_NAME = 64 };
  const int length = (int)strnlen(known, LONGEST_NAME);
  int row[LONGEST_NAME + 1];
  for (int j = 0; j <= length; j++) row[j] = j;
  for (; *typed; typed++) {
    int diagonal = row[0]++;
    for (int j = 1; j <= length; j++) {
      const int replaced = diagonal + (tolower((unsigned char)*typed) != known[j - 1]);
      diagonal = row[j];
      row[j] = (int)min64(replaced, min64(row[j], row[j - 1]) + 1);
    }
  }
  return row[length];
}

// NULL if no option is within that many slips.
static const char *nearest(const char *name, int slips) {
  const char *found = NULL;
  for (const OptionSpec *spec = option_table; spec < option_table + option_count; spec++) {
    if (spec->kind == OPTION_SECTION) continue;
    // A dropped prefix, as in -rtol, counts as one slip.
    const bool is_part = strlen(name) > 3 && strcasestr(spec->name, name);
    const int distance = is_part ? 1 : edit_distance(name, spec->name);
    if (distance > slips) continue;
    slips = distance - 1;
    found = spec->name;
  }
  return found;
}

bool option_refuse_unknown(const char *name, const char *where) {
  const char *advice = NULL;
  for (int i = 0; i < COUNT_OF(foreign) && !advice; i++)
    if (matches_any(name, foreign[i].names)) advice = foreign[i].instead;
  const size_t length = strlen(name);
  const char *meant = nearest(name, length < 4 ? !advice : advice ? 1 : length < 12 ? 2 : 3);
  if (meant)
    return error_raise(STATUS_BAD_INPUT,
                       "%sunknown option -%s; did you mean -%s? (-help lists all)", where, name,
                       meant);
  return error_raise(STATUS_BAD_INPUT, "%sunknown option -%s; %s", where, name,
                     advice ? advice : "-help lists all");
}
