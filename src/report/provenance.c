// The result's `build` and `machine`: enough to tell what changed between two runs.
#include "base/patterns.h"
#include "base/text.h"
#include "comm/comm.h"
#include "machine/host.h"
#include "report/build_info.h"
#include "report/result_file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

// Whether a value looks like a path or an address, whatever its name.
static bool names_a_place(const char *value, const char *host) {
  static const char pattern[] = "[/\\~]"                         // a path
                                "|[a-z0-9][.@][a-z]"             // a domain, a user or a file
                                "|([0-9]+\\.){3}[0-9]"           // IPv4
                                "|::|([0-9a-f]+:){5}"            // IPv6, or hardware's
                                "|^[a-z][-a-z0-9]*:[0-9]{4,5}$"; // a host and its port
  return matches_expression(value, pattern) || strcasecmp(value, host) == 0;
}

// The settings of MPI, threads and GPUs.
static const char RECORDED_NAMES[] =
    "OMP_* GOMP_* KMP_* OMPI_MCA_* MPICH_* MPIR_CVAR_* I_MPI_* MV2_* MVP_* UCX_* FI_* PAMI_* "
    "NCCL_* RCCL_* CUDA_* ROCR_* HIP_* HSA_* GPU_* KOKKOS_*";

// Credentials, paths and a launcher's bookkeeping.
static const char WITHHELD_NAMES[] =
    "*KEY* *TOKEN* *SECRET* *PASS* *AUTH* *CRED* *URI* *URL* *DIR *PATH* *ROOT *HOME *FILE* "
    "*PREFIX* *_ID *JOBID* *UUID* *HOSTNAME *_PORT *_ARGS OMPI_MCA_orte_* OMPI_MCA_ess* "
    "OMPI_MCA_pmix* OMPI_MCA_shmem_RUNTIME* OMPI_MCA_*cwd OMPI_MCA_num_procs";

// Those that may hold the names of hosts or of their interfaces.
static const char HOST_NAMES[] =
    "*HOST* *ADDR* *SERVER* *NODE *NODES *NODE*LIST *_IF_INCLUDE *_IF_EXCLUDE";

// Results get shared, so they record only the variables that bear on speed and give nothing away.
static bool is_shareable(const char *name, const char *value, const char *host) {
  if (!matches_any(name, RECORDED_NAMES)) return false;
  if (matches_any(name, WITHHELD_NAMES)) return false;

  // A number, as in HIP_HOST_COHERENT=1, is a switch whatever the name suggests.
  const bool is_number = strspn(value, "0123456789") == strlen(value);
  if (is_number) return true;

  return !matches_any(name, HOST_NAMES) && !names_a_place(value, host);
}

static void write_environment(Json *json, const char *host) {
  json_object(json, "environment");
  for (char **entry = environ; *entry; entry++) {
    const char *equals = strchr(*entry, '=');
    if (!equals) continue;

    char name[256];
    snprintf(name, sizeof name, "%.*s", (int)(equals - *entry), *entry);
    const char *value = equals + 1;
    if (is_shareable(name, value, host)) json_string(json, name, value);
  }
  json_close(json);
}

// Where Slurm, Flux, PBS and LSF name the job. Within a batch job, Flux makes each launch a job of
// its own, and the enclosing one is that which the site's records know.
static const char *const JOB_ID_VARIABLES[] = {"SLURM_JOB_ID", "FLUX_ENCLOSING_ID", "FLUX_JOB_ID",
                                               "PBS_JOBID", "LSB_JOBID"};

static void write_job_id(Json *json) {
  char id[64] = "";
  for (int i = 0; i < COUNT_OF(JOB_ID_VARIABLES) && !id[0]; i++) {
    const char *value = getenv(JOB_ID_VARIABLES[i]);
    // After a dot, PBS gives the address of its server.
    if (value) APPEND(id, "%.*s", (int)strcspn(value, "."), value);
  }
  json_string(json, "job_id", id[0] ? id : NULL);
}

// Lmod and Environment Modules both list them with colons between. One that was loaded by its path
// is left out, as every path is.
static void write_modules(Json *json) {
  const char *rest = getenv("LOADEDMODULES");
  if (!rest) {
    json_null(json, "modules");
    return;
  }

  json_array(json, "modules");
  while (*rest) {
    const int length = (int)strcspn(rest, ":");
    char name[256];
    snprintf(name, sizeof name, "%.*s", length, rest);
    if (length > 0 && name[0] != '/') json_string(json, NULL, name);

    rest += length;
    rest += strspn(rest, ":");
  }
  json_close(json);
}

static void write_placements(Json *json, const Machine *machine) {
  json_array(json, "placement");
  for (int rank = 0; rank < comm_job()->size; rank++) {
    const Placement *placement = &machine->placements[rank];

    json_object(json, NULL);
    json_integer(json, "rank", rank);
    json_integer(json, "copy", placement->copy);
    json_string(json, "host", placement->host);
    json_string(json, "cpus", placement->cpus);
    json_integer(json, "threads", placement->threads);
    json_string(json, "device", placement->device[0] ? placement->device : NULL);
    json_close(json);
  }
  json_close(json);
}

static void write_build(Json *json) {
  json_object(json, "build");
  json_string(json, "version", build_info.version);
  json_string(json, "commit", build_info.commit);
  json_string(json, "source_hash", build_info.source_hash);
  json_string(json, "frozen_hash", build_info.frozen_hash);
  json_string(json, "compiler", build_info.compiler);
  json_string(json, "flags", build_info.flags);
  json_close(json);
}

// The lines after the first say how the library was configured, with paths.
static void write_mpi_library(Json *json) {
  const char *description = comm_library();
  const int length = (int)strcspn(description, "\n");

  char first_line[MPI_MAX_LIBRARY_VERSION_STRING];
  snprintf(first_line, sizeof first_line, "%.*s", length, description);
  json_string(json, "mpi", first_line);
}

static void write_machine(Json *json, const Machine *machine) {
  struct utsname system;
  uname(&system);

  json_object(json, "machine");
  write_mpi_library(json);
  json_string(json, "processor", machine->processor);
  json_string(json, "architecture", system.machine);
  json_string(json, "kernel", system.release);
  json_string(json, "device", machine->device.name[0] ? machine->device.name : NULL);
  json_integer(json, "nodes", machine->nodes);
  json_number(json, "node_memory_bytes", host_memory_total());
  write_job_id(json);
  write_modules(json);
  write_environment(json, machine->own.host);
  write_placements(json, machine);
  json_close(json);
}

void write_provenance(Json *json, const Machine *machine) {
  write_build(json);
  write_machine(json, machine);
}
