"""Auditing the truth with many entries: suspects, unsolved samples, and the score of the best answers."""
