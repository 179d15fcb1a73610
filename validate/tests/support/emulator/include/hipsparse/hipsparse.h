// hipSPARSE is cuSPARSE's stand-in under other names.
#pragma once

#include <hip/hip_runtime.h>
