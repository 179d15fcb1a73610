// Stands in for ROCm SMI, which comes with RCCL, and shares a symbol with gpu_energy.c.
#include "smi_table.h"
