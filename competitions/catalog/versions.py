"""Which setups can be scored under: a setup belongs to one version of its protocol, and only one is installed."""

from django.db.models import F, Q, QuerySet

from competitions.catalog.models import ScoringSetup
from competitions.catalog.models.setups import UPGRADING
from evaluation.findings import Problem, Refusal
from evaluation.registry import protocol_class

NOT_INSTALLED = -1


class Upgrading(Refusal):
    """What was asked for needs a setup that the installed version of its protocol cannot serve."""

    def __init__(self, setup: ScoringSetup) -> None:
        super().__init__([Problem("", "", setup.upgrade_notice or UPGRADING)])


def installed_version(protocol: str) -> int:
    """A plug-in that does not load counts as not installed. Workers log why as they start."""
    try:
        return protocol_class(protocol).version
    except Exception:
        return NOT_INSTALLED


def is_installed(setup: ScoringSetup) -> bool:
    return setup.protocol_version == installed_version(setup.protocol)


def why_not_installed(setup: ScoringSetup) -> str:
    installed = installed_version(setup.protocol)
    found = "it is not installed" if installed == NOT_INSTALLED else f"version {installed} is installed"
    return f"Scoring needs version {setup.protocol_version} of the protocol {setup.protocol}, and {found}."


def live_setups() -> QuerySet[ScoringSetup]:
    """The setups in use, and those that a rescoring may put in use. No other is ever used again."""
    return ScoringSetup.objects.filter(
        Q(pk=F("phase__setup")) | Q(pk=F("phase__next_setup")) | Q(pk=F("phase__setup__successor"))
    )
