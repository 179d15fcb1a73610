// The names by which a user picks each choice.
#include "options/choices.h"

#define NAME(id, name) name,

const char *const stencil_names[] = {STENCIL_LIST(NAME) NULL};
const char *const partition_names[] = {PARTITION_LIST(NAME) NULL};
const char *const permute_names[] = {PERMUTE_LIST(NAME) NULL};
const char *const tier_names[] = {TIER_LIST(NAME) NULL};
const char *const ksp_type_names[] = {KSP_LIST(NAME) NULL};
const char *const pc_type_names[] = {PC_LIST(NAME) NULL};
const char *const norm_type_names[] = {NORM_LIST(NAME) NULL};
const char *const backend_names[] = {BACKEND_LIST(NAME) NULL};
const char *const transport_names[] = {TRANSPORT_LIST(NAME) NULL};
const char *const overlap_names[] = {OVERLAP_LIST(NAME) NULL};
const char *const pairing_names[] = {PAIRING_LIST(NAME) NULL};
const char *const format_names[] = {FORMAT_LIST(NAME) NULL};

// PETSc's names for the back ends, in the same order.
const char *const mat_type_names[] = {"aij", "aijcusparse", "aijhipsparse", "aijkokkos", NULL};
const char *const vec_type_names[] = {"standard", "cuda", "hip", "kokkos", NULL};
_Static_assert(sizeof mat_type_names <= sizeof backend_names, "a -mat_type has no back end");
