from evaluation.protocol import ScorerFault


class CapPassed(ScorerFault):
    """Scoring took more time or memory than it may. The text names the cap, and a participant may read it."""
