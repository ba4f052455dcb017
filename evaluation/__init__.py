"""Scoring without Django, Celery or a database."""
