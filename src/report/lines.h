// The form of a line on standard output, and the lines that end every report.
#pragma once

#include "bench/suspects.h"
#include "bench/verdict.h"

// One `label: value` line, the label padded to 15 columns.
void print_line(const char *label, const char *format, ...) PRINTF_LIKE(2);
void print_rule(void);

// Users' text, with control characters replaced so that it cannot start a line of its own. The next
// call overwrites it.
const char *printable(const char *text);

void print_warnings(void);
// The last line of every run.
void print_verdict(const Verdict *verdict);
