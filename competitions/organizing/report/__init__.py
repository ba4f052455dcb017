"""The results section of a competition's paper. It is made from the public's leaderboards alone."""
