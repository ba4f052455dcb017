"""Which pixels of a page are text, as DIBCO scores it."""
