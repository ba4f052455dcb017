"""Functions that run inside a site's Django process, through `Stage.call`. They take and return JSON values."""
