import threading

from edgebench_agent.exporter import trackers


def test_a_write_that_is_under_way_at_exit_leaves_no_file_nor_does_a_later_one(home, monkeypatch):
    file, write_whole = trackers.ReadingsFile(), trackers.write_whole
    remover = threading.Thread(target=file.remove)

    def write_while_removed(*arguments, **options):
        remover.start()
        remover.join(0.2)
        write_whole(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(trackers, "write_whole", write_while_removed)
        file.write([])
    remover.join()
    assert not list((home / "trackers").iterdir())
    file.write([])
    assert not list((home / "trackers").iterdir())
