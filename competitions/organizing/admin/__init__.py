"""Importing a module registers its model with the admin."""

from competitions.organizing.admin import (
    audit_log,
    competitions,
    content,
    image_sets,
    phases,
    submissions,
    tasks,
    teams,
    users,
)

__all__ = ["audit_log", "competitions", "content", "image_sets", "phases", "submissions", "tasks", "teams", "users"]
