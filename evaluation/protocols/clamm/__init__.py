"""CLaMM: the script types of medieval Latin manuscripts."""
