"""The program of a solver process, which answers pickled requests on its standard streams.

It reads the plan and replies with None, or with why it cannot be read. To each (position, follows)
it then replies twice: None as the job's clock starts, and the `Outcome`.
"""

from __future__ import annotations

import faulthandler
import math
import os
import pickle
import threading
import time
from typing import IO, Any

from svmqp.sweeps.worker import Worker

#: Timers overflow on a few platforms beyond this many seconds, which is over three weeks.
_FOREVER = 1.9e6


def allowance(time_limit: float) -> float:
    """When a job is killed. A solver that keeps to the limit needs a moment to answer."""
    return time_limit + max(1.0, time_limit / 10) if time_limit < _FOREVER else math.inf


def serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    threading.Thread(target=_follow, args=(os.getppid(),), daemon=True).start()
    payload = pickle.load(requests)
    try:
        worker = Worker(pickle.loads(payload))
    except Exception as error:
        send(replies, repr(error))
        return
    del payload
    send(replies, None)
    seconds = allowance(worker.plan.time_limit)
    while True:
        position, follows = pickle.load(requests)
        worker.prepare(position)
        send(replies, None)
        if math.isfinite(seconds):
            # If the parent is killed while a solver holds the GIL, only this timer can still act.
            faulthandler.dump_traceback_later(seconds + 5, exit=True)
        outcome = worker.run(position, follows=follows)
        faulthandler.cancel_dump_traceback_later()
        send(replies, outcome)


def send(stream: IO[bytes], message: Any) -> None:
    pickle.dump(message, stream, pickle.HIGHEST_PROTOCOL)
    stream.flush()


def _follow(parent: int) -> None:
    """End this process when its parent ends."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
