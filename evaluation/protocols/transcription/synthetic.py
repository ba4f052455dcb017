"""Synthetic lines and pages of prose, and misreadings of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from PIL import Image, ImageFilter

from evaluation.protocols.transcription.protocol import Transcription
from evaluation.synthetic.drawing import text_line, text_page
from evaluation.synthetic.files import Files
from evaluation.synthetic.generator import Benchmark, DataGenerator, DemoTask, Method
from evaluation.synthetic.words import misread, sentences

# Errors in a word, for each unit of a method's error rate.
ERRORS_A_WORD = 1.5
PAGE = """\
<?xml version="1.0" encoding="UTF-8"?>
<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15">
<Page imageFilename="page.jpg" imageWidth="2000" imageHeight="3000">
<ReadingOrder><OrderedGroup id="order"><RegionRefIndexed index="0" regionRef="r1"/></OrderedGroup></ReadingOrder>
<TextRegion id="r1"><Coords points="100,100 1900,100 1900,2900 100,2900"/>
{lines}<TextEquiv><Unicode>{text}</Unicode></TextEquiv>
</TextRegion>
</Page>
</PcGts>
"""
LINE = """\
<TextLine id="l{number}"><Coords points="100,{top} 1900,{top} 1900,{bottom} 100,{bottom}"/>
<Baseline points="100,{bottom} 1900,{bottom}"/><TextEquiv><Unicode>{text}</Unicode></TextEquiv></TextLine>
"""


@dataclass
class TranscriptionGenerator(DataGenerator[Transcription, list[str], list[str]]):
    """A sample is a list of lines. With more than one, it is written as PAGE."""

    protocol_type = Transcription
    demo_tasks = (DemoTask(samples=80, settings={"words": 6}),)
    benchmarks = (
        Benchmark(200_000, "lines", shuffled=True),
        Benchmark(200, "PAGE pages", settings={"lines": 40}),
    )

    lines: int = 1
    words: int = 9

    def names(self, count: int) -> list[str]:
        return [f"{'line' if self.lines == 1 else 'page'}_{number}" for number in range(1, count + 1)]

    def truths(self, count: int) -> list[list[str]]:
        lines = sentences(count * self.lines, self.random, words=self.words)
        return [lines[start : start + self.lines] for start in range(0, len(lines), self.lines)]

    def answers(self, truths: Sequence[list[str]], method: Method) -> list[list[str]]:
        errors = self.random.poisson(method.error_rate * ERRORS_A_WORD * self.words, (len(truths), self.lines))
        return [
            [" ".join(misread(line, self.random, errors=count).split()) for line, count in zip(*sample, strict=True)]
            for sample in zip(truths, errors.tolist(), strict=True)
        ]

    def truth_files(self, truths: Mapping[str, list[str]]) -> Files:
        return self._files("truth.tsv", truths)

    def result_files(self, answers: Mapping[str, list[str]]) -> Files:
        return self._files("results.tsv", answers)

    def picture(self, truth: list[str]) -> Image.Image:
        if self.lines > 1:
            return text_page(truth, width=640, height=24 * self.lines + 60)[0]
        line = text_line(truth[0], 30)
        # Slanted and a little soft, as in a scan.
        slant = self.random.uniform(0, 0.25)
        matrix = 1, slant, -slant * line.height / 2, 0, 1, 0
        resampling, paper = Image.Resampling.BILINEAR, line.getpixel((0, 0))
        line = line.transform(line.size, Image.Transform.AFFINE, matrix, resampling, fillcolor=paper)
        return line.filter(ImageFilter.BoxBlur(0.3))

    def _files(self, name: str, samples: Mapping[str, list[str]]) -> Files:
        if self.lines > 1:
            return {f"{page}.xml": _page_file(lines) for page, lines in samples.items()}
        return {name: "".join(f"{sample}\t{text}\n" for sample, [text] in samples.items()).encode()}


def _page_file(lines: list[str]) -> bytes:
    elements = (
        LINE.format(number=number, top=40 + 60 * number, bottom=90 + 60 * number, text=text)
        for number, text in enumerate(lines, 1)
    )
    return PAGE.format(lines="".join(elements), text="\n".join(lines)).encode()
