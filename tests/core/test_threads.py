import multiprocessing
import threading

import pytest
from splatlod.threads import in_chunks, together


def meet():
    barrier = threading.Barrier(3)
    together(lambda: barrier.wait(10), 3)


def test_every_chunk_is_done_once():
    done = []
    in_chunks(lambda start, stop: done.extend(range(start, stop)), 1003, 10, threads=4)
    assert sorted(done) == list(range(1003))


def test_an_error_on_another_thread_reaches_the_caller():
    barrier, caller = threading.Barrier(2), threading.current_thread()

    def task():
        barrier.wait(10)
        if threading.current_thread() is not caller:
            raise MemoryError

    with pytest.raises(MemoryError):
        together(task, 2)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
def test_a_forked_process_has_threads_of_its_own():
    meet()
    child = multiprocessing.get_context("fork").Process(target=meet)
    child.start()
    child.join()
    assert child.exitcode == 0
