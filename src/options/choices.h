// The values of the options that pick from a list. A list calls X(enumerator, name) for each of its
// choices, and so gives both an enum, here, and an array of names that ends with NULL.
#pragma once

#include "base/types.h"
#include "options/port_choices.h"

#define STENCIL_LIST(X) X(STENCIL_27, "27") X(STENCIL_7, "7") X(STENCIL_Q2, "q2")

#define PARTITION_LIST(X)                                                                          \
  X(PARTITION_ROWS, "rows") X(PARTITION_BOX, "box") X(PARTITION_METIS, "metis")

#define PERMUTE_LIST(X) X(PERMUTE_NONE, "none") X(PERMUTE_RCM, "rcm")

#define TIER_LIST(X) X(TIER_BASELINE, "baseline") X(TIER_TUNED, "tuned")

#define KSP_LIST(X) X(KSP_CG, "cg") X(KSP_PIPECG, "pipecg")

#define PC_LIST(X) X(PC_JACOBI, "jacobi") X(PC_NONE, "none")

#define NORM_LIST(X)                                                                               \
  X(NORM_PRECONDITIONED, "preconditioned")                                                         \
  X(NORM_UNPRECONDITIONED, "unpreconditioned")                                                     \
  X(NORM_NATURAL, "natural")

#define PAIRING_LIST(X) X(PAIRING_BLOCK, "block") X(PAIRING_NEIGHBOUR, "neighbour")

#define CHOICE_ID(id, name) id,

typedef enum { STENCIL_LIST(CHOICE_ID) } StencilKind;
typedef enum { PARTITION_LIST(CHOICE_ID) } PartitionKind;
typedef enum { PERMUTE_LIST(CHOICE_ID) } Permutation;
typedef enum { TIER_LIST(CHOICE_ID) } Tier;
typedef enum { KSP_LIST(CHOICE_ID) } KspType;
typedef enum { PC_LIST(CHOICE_ID) } PcType;
typedef enum { NORM_LIST(CHOICE_ID) } NormType;
typedef enum { BACKEND_LIST(CHOICE_ID) } BackendKind;
typedef enum { TRANSPORT_LIST(CHOICE_ID) } TransportKind;
typedef enum { OVERLAP_LIST(CHOICE_ID) } Overlap;
typedef enum { PAIRING_LIST(CHOICE_ID) } Pairing;
typedef enum { FORMAT_LIST(CHOICE_ID) FORMAT_COUNT } Format;

// Stands beside the code that tells a list's choices apart, and names them. A choice that is added
// to the list then stops the build there, instead of running as one of the others.
#define ASSERT_ALL_HANDLED(list, ...)                                                              \
  _Static_assert(sizeof((int[]){list(CHOICE_ID)}) == sizeof((int[]){__VA_ARGS__}),                 \
                 #list " has a choice that this code does not implement")

extern const char *const stencil_names[];
extern const char *const partition_names[];
extern const char *const permute_names[];
extern const char *const tier_names[];
extern const char *const ksp_type_names[];
extern const char *const pc_type_names[];
extern const char *const norm_type_names[];
extern const char *const backend_names[];
extern const char *const transport_names[];
extern const char *const overlap_names[];
extern const char *const pairing_names[];
extern const char *const format_names[];
extern const char *const mat_type_names[];
extern const char *const vec_type_names[];
