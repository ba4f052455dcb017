import pytest
from django.core.exceptions import ValidationError

from competitions.catalog.site_limits import allowed_path


@pytest.fixture
def shared(settings, tmp_path):
    for name in ("shared", "shared-private"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "images.zip").write_text(name)
    (tmp_path / "shared/outward").symlink_to(tmp_path / "shared-private")
    (tmp_path / "shared/latest").symlink_to("images.zip")
    (tmp_path / "shared/loop").symlink_to("loop")
    settings.IMPORT_FOLDERS = [tmp_path / "shared"]
    return tmp_path / "shared"


def test_link_within_an_allowed_folder_resolves(shared):
    assert allowed_path(f"{shared}/latest") == shared / "images.zip"


@pytest.mark.parametrize(
    "tail", ["/../shared-private/images.zip", "-private/images.zip", "/outward/images.zip", "/absent", "/loop", "/\0"]
)
def test_path_that_leads_outside_or_nowhere_is_refused(shared, tail):
    with pytest.raises(ValidationError, match="something that exists in"):
        allowed_path(f"{shared}{tail}")


def test_empty_path_does_not_mean_the_working_folder(shared, monkeypatch):
    monkeypatch.chdir(shared)
    with pytest.raises(ValidationError):
        allowed_path("")


def test_site_with_no_allowed_folder_names_the_setting(tmp_path):
    with pytest.raises(ValidationError, match="RUBRIC_IMPORT_FOLDERS"):
        allowed_path(str(tmp_path))
