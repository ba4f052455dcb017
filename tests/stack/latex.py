"""Compiling LaTeX as an author would, with TeX Live's pdfLaTeX and BibTeX."""

import re
import subprocess
import zipfile

FAULTS = re.compile(r"^(?:Overfull|Missing character|LaTeX Warning: (?:Float too large|.*undefined)).*", re.MULTILINE)


def compile_report(archive, folder):
    """Unpack a report's zip (a path or an open file) and compile it. Returns the PDF's text."""
    with zipfile.ZipFile(archive) as opened:
        opened.extractall(folder)
    _run(folder, "pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "report")
    _run(folder, "bibtex", "report")
    _run(folder, "pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "report")
    return _compile(folder, "report")


def compile_body(body, folder):
    """Compile it in an LNCS document that loads no package. Returns the PDF's text."""
    (folder / "body.tex").write_text(f"\\documentclass{{llncs}}\n\\begin{{document}}\n{body}\n\\end{{document}}\n")
    return _compile(folder, "body")


def _compile(folder, name):
    """It fails on an error, an overfull box, a float taller than the page, a lost letter or a broken reference."""
    _run(folder, "pdflatex", "-interaction=nonstopmode", "-halt-on-error", name)
    assert FAULTS.findall((folder / f"{name}.log").read_text(errors="replace")) == []
    return " ".join(_run(folder, "pdftotext", "-layout", f"{name}.pdf", "-").split())


def _run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=120)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-1000:]
    return done.stdout
