import pytest
from kombu import Consumer, Queue
from kombu.asynchronous import Hub

from competitions.jobs.broker import app, wake_worker


@pytest.fixture
def queue():
    yield "unattended"
    with app.connection_for_write() as connection:
        connection.default_channel.queue_purge("unattended")


def test_reminders_do_not_pile_up_where_no_worker_runs(queue, settings):
    for _ in range(3):
        wake_worker(queue, only_if_empty=True)
    assert len(list(settings.DATA_FOLDER.glob(f"broker/*.{queue}.msg"))) == 1
    wake_worker(queue)
    assert len(list(settings.DATA_FOLDER.glob(f"broker/*.{queue}.msg"))) == 2


def test_a_half_written_message_is_skipped(queue, settings):
    (settings.DATA_FOLDER / "broker" / f"1_torn.{queue}.msg").write_text('{"body": "W1si')
    wake_worker(queue)
    received = []
    loop = Hub()
    with (
        app.connection_for_read() as connection,
        Consumer(connection, Queue(queue), no_ack=True, callbacks=[lambda body, message: received.append(body[0])]),
    ):
        connection.register_with_event_loop(loop)
        while not received:
            loop.run_once()
    loop.close()
    assert (received, list(settings.DATA_FOLDER.glob(f"broker/*.{queue}.msg"))) == ([[queue]], [])
