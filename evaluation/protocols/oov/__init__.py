"""The two tasks of the Out-of-Vocabulary challenge."""
