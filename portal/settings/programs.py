"""What the operator allows programs."""

from portal.settings.environment import env

# The most that an organizer may allow a program, by the names of the sandbox's caps.
PROGRAM_CEILINGS = {
    "seconds": env.int("RUBRIC_PROGRAM_SECONDS", 86_400),
    "memory_megabytes": env.int("RUBRIC_PROGRAM_MEGABYTES", 16_384),
    "processes": env.int("RUBRIC_PROGRAM_PROCESSES", 4096),
    "disk_megabytes": env.int("RUBRIC_PROGRAM_DISK_MEGABYTES", 4096),
    "disk_files": 1_000_000,
    "output_megabytes": 4096,
    "output_files": 100_000,
    "log_kilobytes": 4096,
}
# Whether the program worker has wine32. Unset, a web host takes itself to be like the worker.
PROGRAM_WINE32 = env.bool("RUBRIC_WINE32") if env.str("RUBRIC_WINE32", "") else None
