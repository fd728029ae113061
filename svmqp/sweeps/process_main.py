"""The program of a solver process, which answers pickled messages from its parent.

1. The parent sends the pickled plan. The reply is None, or why the plan cannot be loaded.
2. For each job, the parent sends its position and whether to start from the last solution.
   The first reply, None, says that the job's clock starts now. The second is its `JobResult`.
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
_LONGEST_TIMER = 1.9e6


def seconds_until_killed(time_limit: float) -> float:
    """A little over the limit, since a solver that keeps to it needs a moment to answer."""
    if time_limit >= _LONGEST_TIMER:
        return math.inf
    return time_limit + max(1.0, time_limit / 10)


def serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    threading.Thread(target=_exit_with_parent, args=(os.getppid(),), daemon=True).start()
    content = pickle.load(requests)
    try:
        worker = Worker(pickle.loads(content))
    except Exception as error:
        send(replies, repr(error))
        return
    del content  # a second copy of the data
    send(replies, None)
    seconds = seconds_until_killed(worker.plan.time_limit)
    while True:
        position, warm = pickle.load(requests)
        worker.prepare(position)
        send(replies, None)
        if math.isfinite(seconds):
            # If the parent is killed while a solver holds the GIL, only this timer can still act.
            faulthandler.dump_traceback_later(seconds + 5, exit=True)
        result = worker.run(position, warm=warm)
        faulthandler.cancel_dump_traceback_later()
        send(replies, result)


def send(stream: IO[bytes], message: Any) -> None:
    pickle.dump(message, stream, pickle.HIGHEST_PROTOCOL)
    stream.flush()


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
