// halocg's C headers, for the back ends that must be C++. Define KERNEL_FUNCTION first.
#pragma once

// The system's headers come first because they bring C++ of their own.
#include <dlfcn.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

extern "C" {
#include "backend/device/device_off_diagonal.h"
#include "backend/device/energy.h"
#include "backend/device/row_sums.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/events.h"
#include "base/memory.h"
#include "base/threads.h"
}

// KERNEL_LIST(KERNEL_BODY_TYPE) wraps each kernel's body in a type, such as Body_AXPY, so that a
// loop can take it as a template's argument and inline it.
#define KERNEL_BODY_TYPE(id, body, event, sums, ...)                                               \
  struct Body_##id {                                                                               \
    static constexpr int SUMS = sums;                                                              \
    KERNEL_FUNCTION Terms at(const Operands *operands, int64_t i) { return body(operands, i); }    \
  };

// DEVICE_LAYOUT_LIST(LAYOUT_ROW_TYPE) does the same for each listed layout, as in Row_FORMAT_SELL.
// Its `at` multiplies a thread's row, stores the result, and returns the row's terms of CG's sums.
#define LAYOUT_ROW_TYPE(format, kind, prepare, row_of, sum_of)                                     \
  struct Row_##format {                                                                            \
    template <int SUMS>                                                                            \
    KERNEL_FUNCTION Terms at(const DeviceArrays *matrix, LocalIndex thread, const double *x,       \
                             RowOutput output) {                                                   \
      output.add = false; /* it always is; now the compiler knows, and drops the load of y */      \
                                                                                                   \
      const LocalIndex row = row_of(matrix, thread);                                               \
      const RowInput input = load_row(&output, SUMS, row, /*stores=*/true, x);                     \
      const double sum = sum_of(matrix, thread, x);                                                \
      return finish_row(&output, SUMS, row, input, sum);                                           \
    }                                                                                              \
  };
