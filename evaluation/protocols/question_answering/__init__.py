"""Questions about a picture or a document, scored by ANLS."""
