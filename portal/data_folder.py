"""The folder that holds a site's database, files and secret key."""

import os
import secrets
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from platformdirs import user_data_path

DEMO_LOGINS = "demo-logins.json"


def data_folder(*, demo: bool = False) -> Path:
    """The demo has a default folder of its own, so that its accounts never enter a real site."""
    default = user_data_path("rubric-demo" if demo else "rubric")
    folder = Path(os.environ.get("RUBRIC_DATA") or default).expanduser().resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, exist_ok=True)
    return path


def stored_secret_key(folder: Path) -> str:
    path = folder / "secret-key"
    if not path.exists():
        # A link fails where the name is taken, so processes that start together agree on one key.
        with NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    return path.read_text().strip()
