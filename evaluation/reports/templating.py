"""The Jinja templates of charts and result pages."""

from pkgutil import get_data

from jinja2 import ChoiceLoader, Environment, FunctionLoader, PackageLoader, StrictUndefined

from evaluation.findings import counted


def _beside_module(name: str) -> str | None:
    """A protocol's own template, named `module:file.jinja`."""
    module, _, file = name.rpartition(":")
    content = get_data(module, file) if module else None
    return None if content is None else content.decode()


BUILT_IN = PackageLoader("evaluation.reports")
TEMPLATES = Environment(
    loader=ChoiceLoader([FunctionLoader(_beside_module), BUILT_IN]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters |= {"counted": counted, "grouped": "{:,}".format}


def compile_templates() -> None:
    for name in BUILT_IN.list_templates():
        TEMPLATES.get_template(name)
