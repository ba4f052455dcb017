import pytest
from django.urls import reverse

from tests.plugin import visible


@pytest.fixture
def broken_plugin(tmp_path, monkeypatch):
    """It is registered, but its module is missing."""
    metadata = tmp_path / "broken-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: broken\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[rubric.protocols]\nbroken = no_such_module:Broken\n")
    yield from visible("broken", tmp_path, monkeypatch)


def test_a_plugin_that_does_not_load_leaves_the_other_templates_on_offer(desk, broken_plugin):
    page = desk.client.get(reverse("admin:catalog_competition_add"))
    assert {"oov", "blank"} <= dict(page.context["form"].fields["template"].choices).keys()
