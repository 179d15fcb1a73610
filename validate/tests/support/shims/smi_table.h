// A table that AMD SMI and ROCm SMI both export, and that each builds and frees as its own.
#pragma once

#include <stdlib.h>

void *smi_table;

__attribute__((constructor)) static void build_table(void) { smi_table = malloc(64); }
__attribute__((destructor)) static void free_table(void) { free(smi_table); }
