"""Entries from before a benchmark moved here: importing, editing, removing and handing over."""
