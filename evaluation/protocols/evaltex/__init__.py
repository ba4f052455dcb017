"""EvaLTex: coverage and accuracy of text detections, given as boxes or masks."""
