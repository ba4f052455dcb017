"""Writer and fragment retrieval, from distances or vectors."""
