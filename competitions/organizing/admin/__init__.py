"""Importing a module registers its model with the admin."""

from competitions.organizing.admin import (  # noqa: F401
    competitions,
    content,
    image_sets,
    overall,
    phases,
    presentation,
    runtimes,
    submissions,
    tasks,
    teams,
    users,
)
