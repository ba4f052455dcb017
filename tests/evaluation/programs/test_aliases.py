import hashlib
import hmac

from evaluation.formats.files import InputFile
from evaluation.programs.aliases import alias, aliased, copy_as_aliases
from evaluation.protocol import Truth


def test_alias_is_a_keyed_hash_with_a_known_extension_only():
    stem = "i" + hmac.new(b"seed", b"Eng/1.JPG", hashlib.sha256).hexdigest()[:20]
    assert aliased(Truth(samples=["Eng/1.JPG"]), "seed").samples == [stem + ".jpg"]
    assert alias("other seed", "Eng/1.JPG") != stem + ".jpg"
    assert "." not in alias("seed", "1.Eng")


def test_presented_images_show_nothing_of_their_names_or_order(tmp_path):
    images = {f"Eng-{number:02}": InputFile(f"{number}.PNG", 6, f"Eng-{number:02}".encode) for number in range(30)}
    names = copy_as_aliases(images, "seed", tmp_path / "shown")
    copies = [tmp_path / "shown" / name for name in names]
    assert {copy.name: copy.stat().st_size for copy in copies} == {alias("seed", name) + ".png": 6 for name in images}
    assert len({(copy.stat().st_mtime, copy.stat().st_atime, copy.stat().st_nlink) for copy in copies}) == 1
    assert copies == sorted(copies, key=lambda copy: copy.stat().st_ctime_ns)
    samples = [copy.read_text() for copy in copies]
    assert samples != sorted(samples) == list(images)
