"""Bundles of Codabench and CodaLab, which are translated into our own and then imported like any other."""
