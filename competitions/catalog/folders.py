"""The folders on this host from which the operator lets organizers take files."""

from pathlib import Path

from django.conf import settings
from django.core.exceptions import ValidationError


def allowed_path(text: str) -> Path:
    """The existing file or folder that `text` names, with links resolved. Ask again at each use: links can change."""
    folders: list[Path] = settings.IMPORT_FOLDERS
    if not folders:
        raise ValidationError("This site's operator has allowed no folder. They can set RUBRIC_IMPORT_FOLDERS.")
    # One message for every cause, so that it tells nothing about what lies outside the folders.
    refusal = ValidationError(f"Give the full path of something that exists in {' or '.join(map(str, folders))}.")
    try:
        path = Path(text).resolve(strict=True)
    except (OSError, RuntimeError, ValueError):
        raise refusal from None
    if not (Path(text).is_absolute() and any(path.is_relative_to(folder) for folder in folders)):
        raise refusal
    return path
