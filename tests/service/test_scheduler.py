import time
from contextlib import closing
from datetime import datetime, timedelta
from threading import Event

import apscheduler.schedulers.base

from hazecast.service import scheduler as module
from hazecast.service.scheduler import Scheduler
from support.harness import wait_for


def test_a_job_that_hangs_holds_up_no_other_and_never_overlaps_itself():
    release, hung, quick = Event(), [], []
    with closing(Scheduler(threads=2)) as scheduler:
        scheduler.every(0.01, lambda: (hung.append(1), release.wait(30)))
        scheduler.every(0.01, lambda: quick.append(1))
        wait_for(lambda: len(quick) > 5 and hung)
        assert len(hung) == 1
        release.set()
        wait_for(lambda: len(hung) > 1)


def test_a_job_keeps_its_delay_when_the_clock_is_set_back(monkeypatch):
    class Yesterday(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) - timedelta(days=1)

    ran, began = [], time.monotonic()
    with closing(Scheduler(threads=1)) as scheduler:
        scheduler.after(0.3, lambda: ran.append(time.monotonic()))
        monkeypatch.setattr(apscheduler.schedulers.base, "datetime", Yesterday)
        monkeypatch.setattr(module, "datetime", Yesterday)
        scheduler.on_clock_step()
        wait_for(lambda: ran)
    assert len(ran) == 1
    assert ran[0] - began > 0.25
