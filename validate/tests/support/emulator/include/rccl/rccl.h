// RCCL has NCCL's interface, and so shares its stand-in.
#pragma once

#include <nccl.h>
