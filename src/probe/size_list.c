// Reads message sizes, and keeps them in ascending order.
#include "probe/size_list.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

// The largest power of two that MPI's counts hold.
enum { MAX_MESSAGE_BYTES = 1 << 30 };

// A name comes before those that it starts with.
static const struct {
  const char *name;
  double bytes;
} UNITS[] = {{"KiB", 1 << 10}, {"MiB", 1 << 20}, {"GiB", 1 << 30}, {"K", 1 << 10},
             {"M", 1 << 20},   {"G", 1 << 30},   {"B", 1}};

static const char *past_spaces(const char *text) { return text + strspn(text, " "); }

// Moves past a unit, if there is one, and returns its bytes.
static double read_unit(const char **text) {
  for (int i = 0; i < COUNT_OF(UNITS); i++) {
    const size_t length = strlen(UNITS[i].name);
    if (strncasecmp(*text, UNITS[i].name, length) == 0) {
      *text = past_spaces(*text + length);
      return UNITS[i].bytes;
    }
  }
  return 1;
}

// Reads one size and moves past it. Returns -1 for anything else.
static double read_bytes(const char **text) {
  const char *number = past_spaces(*text);
  const size_t digits = strspn(number, "0123456789");
  if (digits == 0) return -1;

  // A leading zero is most likely the rest of "1,024".
  if (digits > 1 && number[0] == '0') return -1;

  *text = past_spaces(number + digits);
  const double unit = read_unit(text);
  return unit * (double)strtoull(number, NULL, 10);
}

static bool add_size(SizeList *sizes, int bytes) {
  int place = 0;
  while (place < sizes->count && sizes->bytes[place] < bytes) place++;

  const bool is_listed = place < sizes->count && sizes->bytes[place] == bytes;
  if (is_listed) return true;
  if (sizes->count == MAX_SIZES)
    return error_raise(STATUS_BAD_INPUT, "-probe_sizes may give at most %d sizes", MAX_SIZES);

  for (int i = sizes->count; i > place; i--) sizes->bytes[i] = sizes->bytes[i - 1];
  sizes->bytes[place] = bytes;
  sizes->count++;
  return true;
}

bool size_list_read_item(SizeList *sizes, const char *item) {
  const char *rest = item;
  const double first = read_bytes(&rest);
  double last = first;
  if (*rest == ':') {
    rest++;
    last = read_bytes(&rest);
  }

  if (first < 0 || last < 0 || *rest != '\0')
    return error_raise(STATUS_BAD_INPUT,
                       "-probe_sizes cannot read '%s': give whole bytes without separators, or K, "
                       "M or G for powers of 1024 (KB and MB are ambiguous), as in 8,1K:4M",
                       item);
  if (first > last)
    return error_raise(STATUS_BAD_INPUT, "-probe_sizes '%s' runs backwards; give MIN:MAX", item);
  if (last > MAX_MESSAGE_BYTES)
    return error_raise(STATUS_BAD_INPUT, "-probe_sizes '%s' is above the limit of 1G", item);

  // The sizes double, but 0 is followed by 1.
  for (int64_t bytes = (int64_t)first; bytes <= (int64_t)last; bytes = max64(2 * bytes, 1))
    if (!add_size(sizes, (int)bytes)) return false;
  return true;
}
