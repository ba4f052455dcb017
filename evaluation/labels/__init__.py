"""What the protocols that score one label for each sample share."""
