// Makes a rank that waits sleep where it would yield. Over slow links ranks do little but wait, and
// would keep every core busy with it.
#include <sched.h>
#include <time.h>

enum { NAP_NANOSECONDS = 200000 };

int sched_yield(void) { return nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL); }
