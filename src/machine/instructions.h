// A clear message for a program that was built for another processor.
#pragma once

// Makes an instruction that this processor lacks end the rank with a message and STATUS_REFUSED.
// That holds from before main; call this again after a library may have taken the signal over.
void instructions_guard(void);
