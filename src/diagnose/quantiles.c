// Quantiles of data, and of the normal and Student's distributions.
#include "diagnose/quantiles.h"

#include <math.h>

static void swap(double *a, double *b) {
  const double was = *a;
  *a = *b;
  *b = was;
}

// By Hoare's selection, since sorting 80,000 ranks' values in every window would take too long.
double quantile_of(double *values, int count, double share) {
  const int wanted = (int)(share * (count - 1));
  int first = 0;
  int last = count - 1;

  while (first < last) {
    const double pivot = values[wanted];
    int low = first;
    int high = last;
    while (low <= high) {
      while (values[low] < pivot) low++;
      while (values[high] > pivot) high--;
      if (low > high) break;

      swap(&values[low], &values[high]);
      low++;
      high--;
    }

    if (high < wanted) first = low;
    if (wanted < low) last = high;
  }
  return values[wanted];
}

// By bisection.
double normal_deviations(double probability) {
  enum { HALVINGS = 40, MOST_DEVIATIONS = 10 };
  double low = 0;
  double high = MOST_DEVIATIONS;

  for (int i = 0; i < HALVINGS; i++) {
    const double middle = (low + high) / 2;
    if (erfc(middle / sqrt(2)) / 2 > probability)
      low = middle;
    else
      high = middle;
  }
  return high;
}

// A closed approximation, which errs on the high side for few degrees.
double student_deviations(double normal, int degrees) {
  const double exponent = normal * normal * (degrees - 1.5) / ((degrees - 1.0) * (degrees - 1.0));
  return sqrt(degrees * expm1(exponent));
}
