import multiprocessing
import time

from competitions.jobs.models import Priority, Queue
from competitions.jobs.places import Places
from competitions.jobs.queueing import claim_next, enqueue


def test_a_place_is_taken_until_its_holder_is_killed():
    places, context = Places(1), multiprocessing.get_context("fork")
    taken = context.Event()

    def hold():
        with places.taking():
            taken.set()
            time.sleep(600)

    holder = context.Process(target=hold)
    holder.start()
    try:
        assert taken.wait(60)
        with places.taking() as while_held:
            pass
    finally:
        holder.kill()
        holder.join()
    with places.taking() as afterwards:
        assert (while_held, afterwards) == (False, True)


def test_without_a_place_only_uploads_are_claimed(db):
    enqueue("analyse", [1], priority=Priority.ANALYSIS)
    enqueue("score", [2], priority=Priority.UPLOAD)
    assert claim_next(Queue.SCORING, only_uploads=True).job.target == 2
    assert claim_next(Queue.SCORING, only_uploads=True) is None
    assert claim_next(Queue.SCORING).job.target == 1
