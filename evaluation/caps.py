from evaluation.protocol import ScorerFault

TIME_CAP = "The scorer passed its time cap of {:,} s."
MEMORY_CAP = "The scorer passed its memory cap of {:,} MB."


class CapPassed(ScorerFault):
    """Scoring took more time or memory than it may. The text names the cap, and a participant may read it."""
