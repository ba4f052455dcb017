"""A file beside the truth that corrects it or sets samples aside, so that the truth's own files need no rewriting."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct, structs

from evaluation.findings import Findings, quoted
from evaluation.formats.files import CORRECTIONS_NAME, InputFile
from evaluation.formats.names import SampleIndex
from evaluation.formats.text import cleaned
from evaluation.formats.toml_text import load_toml
from evaluation.protocol import AnyProtocol, Truth

HEADING = "# Rubric applies this file to the truth that it comes with. Keep them together, and keep its name.\n"


class Correction(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """`word` counts a picture's words from 1. With neither it nor `field`, `value` is the whole sample's."""

    sample: str
    value: str
    word: int = 0
    field: str = ""


class Corrections(Struct, forbid_unknown_fields=True, omit_defaults=True):
    set_aside: list[str] = []
    correct: list[Correction] = []

    def __add__(self, later: "Corrections") -> "Corrections":
        """They apply in order, so a later correction of a sample prevails."""
        return Corrections(sorted({*self.set_aside, *later.set_aside}), self.correct + later.correct)

    def as_file(self) -> bytes:
        import tomli_w

        return (HEADING + tomli_w.dumps(msgspec.to_builtins(self))).encode()


def parse_corrections(content: bytes, name: str, findings: Findings) -> Corrections:
    try:
        return msgspec.convert(load_toml(content.decode("utf-8-sig")), Corrections)
    except (ValueError, msgspec.ValidationError) as error:
        findings.refuse(name, "", f"{error}; expected TOML in UTF-8, with set_aside and correct")


def can_set_aside(protocol: AnyProtocol) -> bool:
    """An organizer's scorer names its samples only later, from the example."""
    return not (protocol.takes_example or protocol.why_no_split())


def apply_corrections(protocol: AnyProtocol, truth: Truth, files: Sequence[InputFile], findings: Findings) -> Truth:
    """It changes `truth`, which must be freshly read. Raises Refusal."""
    corrections = sum((parse_corrections(file.read(), file.name, findings) for file in files), Corrections())
    if corrections.set_aside and not can_set_aside(protocol):
        findings.refuse(CORRECTIONS_NAME, "set_aside", "this protocol cannot set samples aside")
    index = SampleIndex(truth.samples)

    def located(names: list[str], key: str) -> list[int]:
        found = index.locate(names, lambda row: (CORRECTIONS_NAME, key), findings, repeats=True)
        findings.refuse_if_any()
        return list(found.tolist())

    samples = located([correction.sample for correction in corrections.correct], "correct")
    for sample, correction in zip(samples, corrections.correct, strict=True):
        try:
            if correction.field:
                protocol.correct_field(truth, sample, cleaned(correction.field), cleaned(correction.value))
            else:
                protocol.correct(truth, sample, correction.word, cleaned(correction.value))
        except ValueError as error:
            findings.problem(CORRECTIONS_NAME, "correct", f"{quoted(correction.sample)}: {error}")
    truth = structs.replace(truth, set_aside=sorted(set(located(corrections.set_aside, "set_aside"))))
    if not truth.counted().any():
        findings.refuse(CORRECTIONS_NAME, "set_aside", "leaves no sample to score")
    return truth
