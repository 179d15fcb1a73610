// What to say about an option that is not in the table.
#include "base/error.h"
#include "base/patterns.h"
#include "options/table.h"

#include <ctype.h>
#include <string.h>

// What PETSc's users bring along. The first to match counts.
static const struct {
  const char *patterns;
  const char *advice;
} petsc_options[] = {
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

// NULL if the name is none of PETSc's.
static const char *advice_for(const char *name) {
  for (int i = 0; i < COUNT_OF(petsc_options); i++)
    if (matches_any(name, petsc_options[i].patterns)) return petsc_options[i].advice;
  return NULL;
}

// Levenshtein's distance: the fewest letters to add, drop or replace. row[j] is the distance from
// what has been read of `typed` to the first j letters of `known`.
static int edit_distance(const char *typed, const char *known) {
  enum { LONGEST_NAME = 64 };
  const int length = (int)strnlen(known, LONGEST_NAME);
  int row[LONGEST_NAME + 1];
  for (int j = 0; j <= length; j++) row[j] = j;

  for (; *typed; typed++) {
    int diagonal = row[0]; // row[j - 1] as it was before this letter
    row[0]++;
    for (int j = 1; j <= length; j++) {
      const bool same_letter = tolower((unsigned char)*typed) == known[j - 1];
      const int by_replacing = same_letter ? diagonal : diagonal + 1;
      const int by_adding_or_dropping = (int)min64(row[j], row[j - 1]) + 1;
      diagonal = row[j];
      row[j] = (int)min64(by_replacing, by_adding_or_dropping);
    }
  }
  return row[length];
}

// A short name is close to many others by chance, and a long one has room for more slips.
enum { SHORT_NAME_LETTERS = 3, LONG_NAME_LETTERS = 12 };

static int count_slips(const char *typed, const char *known) {
  // A dropped prefix, as in -rtol, counts as one.
  if (strlen(typed) > SHORT_NAME_LETTERS && strcasestr(known, typed)) return 1;
  return edit_distance(typed, known);
}

// A name that PETSc knows was probably meant as it was typed.
static int slips_allowed(const char *name, bool is_petsc_option) {
  const size_t length = strlen(name);
  if (length <= SHORT_NAME_LETTERS) return is_petsc_option ? 0 : 1;
  if (is_petsc_option) return 1;
  return length < LONG_NAME_LETTERS ? 2 : 3;
}

// NULL if no option is within that many slips. Of several as near, the first in the table.
static const char *nearest_option(const char *name, int most_slips) {
  const char *nearest = NULL;
  int fewest = most_slips + 1;
  for (int i = 0; i < option_count; i++) {
    const OptionSpec *spec = &option_table[i];
    if (spec->kind == OPTION_SECTION) continue;

    const int slips = count_slips(name, spec->name);
    if (slips < fewest) {
      fewest = slips;
      nearest = spec->name;
    }
  }
  return nearest;
}

bool option_refuse_unknown(const char *name, const char *where) {
  const char *advice = advice_for(name);
  const char *meant = nearest_option(name, slips_allowed(name, advice != NULL));
  if (meant)
    return error_raise(STATUS_BAD_INPUT,
                       "%sunknown option -%s; did you mean -%s? (-help lists all)", where, name,
                       meant);

  return error_raise(STATUS_BAD_INPUT, "%sunknown option -%s; %s", where, name,
                     advice ? advice : "-help lists all");
}
