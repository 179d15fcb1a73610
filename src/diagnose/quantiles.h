// The little statistics that the judges need.
#pragma once

#include "base/types.h"

// The value that a share of the others lies below; of two equally near, the lower. Reorders them.
double quantile_of(double *values, int count, double share);

// How many standard deviations a normal variable exceeds with this probability, which is under 0.5.
double normal_deviations(double probability);
// The same margin when the deviation is itself an estimate, with so many degrees of freedom:
// Student's t. It needs LEAST_DEGREES.
enum { LEAST_DEGREES = 3 };
double student_deviations(double normal, int degrees);
