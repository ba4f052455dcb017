"""Where the templates and static files are. It imports no settings, so that `rubric score` can ask too."""

from pathlib import Path

PACKAGE_FOLDER = Path(__file__).resolve().parent
# A wheel carries templates/ and static/ inside the package; a checkout has them beside it.
ASSET_FOLDER = PACKAGE_FOLDER if (PACKAGE_FOLDER / "templates").is_dir() else PACKAGE_FOLDER.parent
