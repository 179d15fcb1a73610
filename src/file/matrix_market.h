// Matrix Market coordinate files (Boisvert, Pozo and Remington, 1996).
#pragma once

#include "file/stored_rows.h"
#include "file/text_lines.h"

// Raises STATUS_BAD_INPUT and returns false if the header is refused.
bool market_read_header(InputFile *file);
// The same if the file is far too short for what the header promises.
bool market_check_length(const InputFile *file);

typedef enum { MARKET_INDICES_ONLY, MARKET_WITH_VALUES } MarketPass;

// Reads one of several equal parts of the body. Lines count from the part's start, since only the
// readers of the earlier parts can tell how many came before.
typedef struct {
  TextLines lines;
  MarketPass pass;         // values that are skipped go unchecked
  int64_t entries;         // read so far, without mirror images
  int64_t last_entry_line; // 0 until there is one
  bool may_be_cut;         // once closed: the file ends in that line's last word
  char fault[256];         // what is wrong with the last line read; reading stops there

  // In a file that should store one triangle: the line of each one's first entry, or infinity.
  double first_upper_line;
  double first_lower_line;
} MarketReader;

// What the header and the earlier parts hold together.
typedef struct {
  int64_t lines;
  int64_t entries;
} MarketPlace;

MarketReader market_open(const InputFile *file, int part, int parts, MarketPass pass);
// Reads up to `room` entries, at least 2, with mirror images added. Returns 0 at the end.
int market_read(MarketReader *reader, Entry *entries, int room);
// Raises the reader's fault, if it has one.
bool market_close(MarketReader *reader, MarketPlace before);

// For a closed reader: refuses more entries than the header promised and, in the last part, fewer.
bool market_check_count(const MarketReader *reader, int part, int parts, MarketPlace before);
// A copy that broke off inside its last number looks like a file typed without a final newline.
void market_warn_of_cut(const InputFile *file, int64_t line);
// Refuses a half-stored matrix with entries in both triangles.
bool market_check_triangles(const InputFile *file, double upper_line, double lower_line);

// A row, column or count. Returns the end of the word, or NULL if it is no such number.
const char *market_parse_whole(const char *word, int64_t *number);

// Whether only blanks or a comment are left of the line. `at` is past any blanks.
static inline bool market_line_is_over(const char *at) { return ends_line(*at) || *at == '%'; }
