// Keeps the warnings of a run, each once.
#include "base/notes.h"

#include "base/text.h"

#include <string.h>

enum { MOST_NOTES = 32, NOTE_BYTES = 512 };

static char notes[MOST_NOTES][NOTE_BYTES];
static int count;

void note_add(const char *format, ...) {
  if (count == MOST_NOTES) return;

  char note[NOTE_BYTES] = "";
  APPEND_ARGUMENTS(note, format);
  for (int i = 0; i < count; i++)
    if (strcmp(notes[i], note) == 0) return;

  memcpy(notes[count], note, sizeof note);
  count++;
}

int note_count(void) { return count; }

const char *note_text(int index) { return notes[index]; }
