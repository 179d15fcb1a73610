// What the user asked for; constant after parsing. What is then decided belongs to the Plan.
// Options holds no pointers, so one rank can parse and broadcast it.
#pragma once

#include "base/file_identity.h"
#include "base/json.h"
#include "base/types.h"
#include "options/choices.h"

enum { OPTION_TEXT_BYTES = 4096 }; // the longest path
enum { MAX_SAMPLES = 1000000 };
enum { MAX_INPUTS = 1024 };

// Keeps 12 bytes for each of Q2's nonzeros within 63 bits.
enum { MAX_POINTS_A_SIDE = 200000 };

// The value of an option that prints something, as -log_view does.
typedef struct {
  bool on;
  char file[OPTION_TEXT_BYTES]; // empty for standard output
} Viewer;

// table.def is read twice below: for a member that holds each option's value, and for one in
// `given`. So -ksp_rtol is `options->ksp_rtol`, and `options->given.ksp_rtol` says if it was set.
#define SECTION(title)
#define USED_IF(condition)
#define FLAG(name, ...) FIELD(bool name, name)
#define INTEGER(name, ...) FIELD(int64_t name, name)
#define REAL(name, ...) FIELD(double name, name)
#define CHOICE(name, ...) FIELD(int name, name)
#define TEXT(name, ...) FIELD(char name[OPTION_TEXT_BYTES], name)
#define VIEWER(name, ...) FIELD(Viewer name, name)

typedef struct {
#define FIELD(declaration, name) declaration;
#include "options/table.def"
#undef FIELD

  // For each option, 0 if the user did not set it; otherwise larger for a later setting.
  struct {
#define FIELD(declaration, name) int name;
#include "options/table.def"
#undef FIELD
  } given;

  int settings_read;   // so far, which is the largest number in `given`
  uint64_t texts_read; // a fingerprint of the options files
  bool read_a_stream;  // one of them was a pipe or device, or could not be read

  // The program, and each options file and matrix that was named, even if a later one replaced it.
  FileIdentity inputs[MAX_INPUTS];
  int input_count;
} Options;

#undef SECTION
#undef USED_IF
#undef FLAG
#undef INTEGER
#undef REAL
#undef CHOICE
#undef TEXT
#undef VIEWER

// Reads the words after the program's name, and the files they name, and checks that the settings
// agree. Raises STATUS_BAD_INPUT and returns false otherwise.
bool options_parse(Options *options, int count, char *const words[]);

void options_print_help(FILE *stream);

// For -options_left: lists the options that were given and had no effect.
void options_print_unused(const Options *options, FILE *stream);

// Adds every setting to the open JSON object.
void options_write_json(const Options *options, Json *json);
