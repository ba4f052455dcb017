"""Runs one command under bubblewrap, and never outside it. `running.run` and `running.probe` are the way in."""
