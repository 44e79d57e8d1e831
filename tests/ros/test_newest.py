import queue
import threading

from perception.ros.newest import NewestWorker


def test_frames_that_arrive_during_slow_work_are_dropped_but_the_newest():
    taken, release = queue.Queue(), threading.Event()
    worker = NewestWorker(lambda item: (taken.put(item), release.wait(30)))
    worker.offer(1)
    assert taken.get(timeout=30) == 1
    for item in (2, 3, 4):
        worker.offer(item)
    release.set()
    assert taken.get(timeout=30) == 4
    worker.close()
    assert (worker.dropped, taken.empty()) == (2, True)
