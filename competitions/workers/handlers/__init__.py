"""What each kind of job does. `HANDLERS` in `workers/tasks.py` lists them."""
