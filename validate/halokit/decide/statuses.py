"""What a history can say of a job, a probe or a host, and the exit status that follows."""

# Exit statuses.
NO_LOSS = 0
ALARM = 1
UNREADABLE = 2
CANNOT_TELL = 3

LOSS = "loss"
FAILED = "failed"
SLOW = "slow"
SUSPECT = "suspect"
SILENT = "silent"
INCONSISTENT = "inconsistent"
TOO_FEW = "too_few"
OK = "ok"
RETIRED = "retired"

# The gravest first.
EXIT_STATUS = {
    LOSS: ALARM,
    FAILED: ALARM,
    SLOW: ALARM,
    SUSPECT: ALARM,
    SILENT: ALARM,
    INCONSISTENT: CANNOT_TELL,
    TOO_FEW: CANNOT_TELL,
    OK: NO_LOSS,
    RETIRED: NO_LOSS,
}


def is_alarming(status: str) -> bool:
    return EXIT_STATUS[status] == ALARM


def rank_of(status: str) -> int:
    """Sorts the gravest first."""
    return list(EXIT_STATUS).index(status)
