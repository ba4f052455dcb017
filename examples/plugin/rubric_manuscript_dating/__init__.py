"""An example protocol for Rubric: estimate the year in which a manuscript was written."""
