from threading import Barrier

from mechanisms.threads import cached_unshared, worked_ahead


def test_two_threads_work_out_their_own_values_at_once_and_each_only_once():
    both = Barrier(2, timeout=30)

    class Holder:
        @cached_unshared
        def arrival(self):
            return both.wait()

    holders = [Holder(), Holder()]
    assert sorted(worked_ahead(lambda holder: holder.arrival, holders)) == [0, 1]
    assert sorted(holder.arrival for holder in holders) == [0, 1]
