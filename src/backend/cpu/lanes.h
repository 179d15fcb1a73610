// A vector of doubles as wide as the processor's, and the shuffles that the products need.
#pragma once

#include "backend/cpu/cpu.h"

// The tests set LANES, to try every width on one machine.
#ifndef LANES
#if defined(__AVX512F__)
#define LANES 8
#elif defined(__AVX__)
#define LANES 4
#else
#define LANES 2
#endif
#endif

typedef double Lanes __attribute__((vector_size(sizeof(double) * LANES), aligned(8)));

// The vector that starts at any double.
#define LANES_AT(address) (*(Lanes *)(address))
// Compilers would otherwise load it again for each use, and loads are what limits a core here.
#define LOAD_ONCE(address) (*(const volatile Lanes *)(address))

// A vector written out lane by lane, which GCC and Clang both turn into one shuffle.
#if LANES == 8
#define EACH_LANE(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)
#elif LANES == 4
#define EACH_LANE(f) f(0), f(1), f(2), f(3)
#else
#define EACH_LANE(f) f(0), f(1)
#endif

// The lanes from `shift` on, of two vectors laid end to end: abcd, efgh and 1 give bcde.
// The remainders keep the index within a vector even on the side of the ?: that is not taken.
SPECIALISED Lanes window(Lanes first, Lanes second, int shift) {
#define SHIFTED(l)                                                                                 \
  ((l) + shift < LANES ? first[((l) + shift) % LANES] : second[((l) + shift) % LANES])
  return (Lanes){EACH_LANE(SHIFTED)};
#undef SHIFTED
}

// abcd gives badc.
SPECIALISED Lanes pairs_swapped(Lanes lanes) {
#define SWAPPED(l) lanes[(l) ^ 1]
  return (Lanes){EACH_LANE(SWAPPED)};
#undef SWAPPED
}

// From abcdefg at an address, aceg. Nothing beyond the last of those is read.
SPECIALISED Lanes every_other_from(const double *address) {
  const Lanes first = LANES_AT(address);
  const Lanes last = LANES_AT(address + LANES - 1);
#define EVEN(l) (2 * (l) < LANES ? first[2 * (l) % LANES] : last[(2 * (l) + 1) % LANES])
  return (Lanes){EACH_LANE(EVEN)};
#undef EVEN
}

// All ones in the lanes that are chosen. It is made of half lanes, since older processors can
// compare nothing wider.
typedef uint32_t LaneMask __attribute__((vector_size(sizeof(Lanes))));

// Lane l is chosen if bit `first_bit + l` is set.
SPECIALISED LaneMask lanes_of_bits(uint32_t bits, int first_bit) {
#define BIT_TWICE(l) 1U << (first_bit + (l)), 1U << (first_bit + (l))
  const LaneMask own_bit = {EACH_LANE(BIT_TWICE)};
#undef BIT_TWICE
  return (LaneMask)((own_bit & bits) != 0);
}

SPECIALISED Lanes select_lanes(LaneMask mask, Lanes chosen, Lanes others) {
  return (Lanes)(((LaneMask)chosen & mask) | ((LaneMask)others & ~mask));
}
