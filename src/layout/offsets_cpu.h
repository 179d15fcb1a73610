// `offsets` and `symmetric` on a CPU: runs of rows with one pattern, stored as groups of
// neighbouring diagonals. There are no column indices.
//
// A group is stored by column: lane c holds its entries in column c + offset, which belong to the
// rows around c. One load of x then serves the whole group, and so does one update of y by its
// mirror image. Here is a group of three with offset 10, where a b c are row 1's entries:
//
//   column          10  11  12  13        lane      0   1   2   3
//   row 1            a   b   c            j = -1    a   d
//   row 2                d   e   f        j =  0        b   e
//                                         j = +1            c   f
#pragma once

#include "layout/slice_diagonals.h"

typedef enum {
  // Five diagonals, of which only every other row has the outer two. Those share one stored
  // diagonal, after the inner three: the highest keeps its lane, and the lowest takes the other
  // lane of that pair.
  GROUP_ALTERNATING,
  GROUP_TRIPLE,
  GROUP_SINGLE,
  // The one or two diagonals above the main one, where they have mirror images. Their offset is 0.
  GROUP_NEXT,
  GROUP_NEXT_TWO,
  GROUP_SHAPES
} GroupShape;

static inline bool group_is_next(GroupShape shape) { return shape >= GROUP_NEXT; }

// A group has the diagonals offset + j, for j from lowest to highest. Row r's entry on diagonal j
// is in lane r + j.
enum { GROUP_REACH = 2 };

static const struct {
  int lowest, highest;
  int stored; // how many diagonals' worth of values
} group_shapes[GROUP_SHAPES] = {
    [GROUP_ALTERNATING] = {.lowest = -2, .highest = 2, .stored = 4},
    [GROUP_TRIPLE] = {.lowest = -1, .highest = 1, .stored = 3},
    [GROUP_SINGLE] = {.lowest = 0, .highest = 0, .stored = 1},
    [GROUP_NEXT] = {.lowest = 1, .highest = 1, .stored = 1},
    [GROUP_NEXT_TWO] = {.lowest = 1, .highest = 2, .stored = 2},
};

static inline int group_lowest(GroupShape shape) { return group_shapes[shape].lowest; }
static inline int group_highest(GroupShape shape) { return group_shapes[shape].highest; }
static inline int group_stored(GroupShape shape) { return group_shapes[shape].stored; }

// The j of the first stored diagonal. The others follow it in order.
static inline int group_first_stored(GroupShape shape) {
  return group_highest(shape) - group_stored(shape) + 1;
}

// Consecutive rows that have the same groups.
typedef struct {
  uint16_t rows;
  uint16_t groups[GROUP_SHAPES]; // how many of each shape
  uint16_t wide_parity;          // of the lanes that have an alternating group's outer diagonals
} Run;

static inline int run_groups(const Run *run) {
  int groups = 0;
  for (int shape = 0; shape < GROUP_SHAPES; shape++) groups += run->groups[shape];
  return groups;
}

// A run is stored in steps of this many lanes, and within a step by group and then by diagonal. The
// groups are dealt in turn into a few streams, which a core fetches faster than it does one.
enum { LANE_STEP = 8, GROUP_STREAMS = 4 };
static inline int padded_lanes(int rows) { return (rows + LANE_STEP - 1) / LANE_STEP * LANE_STEP; }

enum {
  CPU_OFFSETS_MAIN_DIAGONAL, // a double for each row, and then LANE_STEP zeros
  CPU_OFFSETS_RUN,
  CPU_OFFSETS_OFFSET, // for each run, by shape: its groups' offsets
  CPU_OFFSETS_STREAM  // and the arrays after it: the groups' values, with zeros in the gaps
};
