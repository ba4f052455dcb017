"""What corrected truth takes over from the truth in use, so that entries stay valid and private samples private."""

from itertools import compress

from django.core.files.base import ContentFile

from competitions.catalog.models import ScoringSetup, StoredFile
from competitions.catalog.prepared import Prepared
from competitions.catalog.splits import private_by_share
from competitions.catalog.storage import store
from evaluation.formats.names import UNKNOWN, SampleIndex
from evaluation.protocol import Truth


def dropped_samples(earlier: Truth, corrected: Truth) -> list[str]:
    """A sample that is only spelled otherwise now, as `a.png` for `a.jpg`, was not dropped."""
    former, present = {*earlier.sample_names(), *earlier.dropped_samples}, set(corrected.sample_names())
    gone = sorted(former - present)
    return list(compress(gone, SampleIndex(sorted(present - former)).find(gone) == UNKNOWN)) if gone else []


def list_keeping_sides(earlier: Prepared, setup: ScoringSetup, corrected: Truth) -> StoredFile | None:
    """A list of private samples that keeps each on its side, or None if the random split moves none.

    A sample can move when its cluster is split by another name, as when an image loses its first word.
    """
    share, seed = setup.private_share, setup.split_seed
    if not share or (share, seed) != (earlier.setup.private_share, earlier.setup.split_seed):
        return None
    drawn = dict(zip(corrected.samples, private_by_share(corrected, share=share, seed=seed).tolist(), strict=True))
    sides = dict(zip(earlier.truth.samples, earlier.private.tolist(), strict=True))
    kept = {name: sides.get(name, is_private) for name, is_private in drawn.items()}
    if kept == drawn:
        return None
    lines = "".join(f"{name}\n" for name, is_private in kept.items() if is_private)
    return store(ContentFile(lines.encode(), name="private-samples.txt"))
