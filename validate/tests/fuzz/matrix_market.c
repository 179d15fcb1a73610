// A file must read the same, or be refused in the same words, whole and in any number of parts.
#include "fuzz.h"

#include "file/file_shares.h"

static bool make_pass(const InputFile *file, int parts, StoredRows *rows, bool adding) {
  MarketPlace before = {.lines = file->header.size_line};
  int64_t entries = 0;
  for (int part = 0; part < parts; part++) {
    MarketReader reader = market_open(file, part, parts, MARKET_WITH_VALUES);
    Entry batch[5];
    for (int count; (count = market_read(&reader, batch, COUNT_OF(batch))); entries += count) {
      if (!adding) stored_rows_count(rows, batch, count);
      const bool fits = !adding || stored_rows_add(rows, batch, count);
      assert(fits);
    }
    if (!market_close(&reader, before)) return false;
    before.entries += reader.entries;
    before.lines += reader.lines.count;
  }
  if (!adding) stored_rows_make_room(rows, entries);
  return true;
}

// Returns NULL if the file is refused.
static StoredRows *read_in_parts(const InputFile *file, int parts) {
  StoredRows *rows = stored_rows_create(0, (LocalIndex)file->header.rows);
  if (make_pass(file, parts, rows, false) && make_pass(file, parts, rows, true) &&
      stored_rows_finish(rows, file))
    return rows;
  rows->source.destroy(&rows->source);
  return NULL;
}

static void check_symmetry(const StoredRows *rows) {
  for (LocalIndex i = 0; i < rows->source.rows; i++)
    for (int64_t k = rows->start[i]; k < rows->start[i + 1]; k++)
      assert(stored_rows_at(rows, rows->column[k], i) == rows->value[k]);
}

static void compare_readings(const InputFile *file, int parts) {
  StoredRows *whole = read_in_parts(file, 1);
  check_verdict(whole);
  char message[1024];
  snprintf(message, sizeof message, "%s", error_message());
  error_clear();
  StoredRows *split = read_in_parts(file, parts);
  assert(!whole == !split);
  if (!whole) {
    assert(strcmp(message, error_message()) == 0);
    return;
  }
  check_rows(whole, file);
  if (file->header.storage == STORED_SYMMETRIC) check_symmetry(whole);
  for (LocalIndex i = 0; i <= whole->source.rows; i++) assert(whole->start[i] == split->start[i]);
  for (int64_t k = 0; k < whole->start[whole->source.rows]; k++)
    assert(whole->column[k] == split->column[k] && whole->value[k] == split->value[k]);

  // The pass over the indices must have made room for exactly these entries.
  const Partition partition = partition_rows(file->header.rows, 2, 1);
  Share shares[2] = {{0}};
  const bool counted = shares_survey(file, &partition, shares);
  check_verdict(counted);
  assert(!counted || shares[0].entries + shares[1].entries == whole->entries);
  whole->source.destroy(&whole->source);
  split->source.destroy(&split->source);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  InputFile file;
  const bool opened = input_open(&file, fuzz_file(data, size)) && matrix_header_read(&file);
  check_verdict(opened);
  if (opened && file.header.kind == FILE_MATRIX_MARKET && file.header.rows <= FUZZ_MAX_ROWS)
    compare_readings(&file, 2 + (int)(size % 7));
  input_close(&file);
  return 0;
}
