// Standard output. A failure to write it must cost neither the run nor its result file.
#pragma once

// Before anything is opened.
void streams_prepare(void);

void streams_flush(void);

// Raises STATUS_REFUSED if output was lost, unless its reader had stopped reading, as head does.
void streams_check(void);
