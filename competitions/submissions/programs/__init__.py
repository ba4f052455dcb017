"""Submissions that are programs, to be run on images that their authors do not see."""
