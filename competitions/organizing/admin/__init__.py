"""Importing a module registers its model with the admin."""

from competitions.organizing.admin import (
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

__all__ = [
    "competitions",
    "content",
    "image_sets",
    "overall",
    "phases",
    "presentation",
    "runtimes",
    "submissions",
    "tasks",
    "teams",
    "users",
]
