"""A lock-free queue through which threads share the tasks of one phase of a tree's growth.

A phase can last a few microseconds, which is less than a Python thread takes to wake. No task is
assigned to a particular thread, so one that the system does not schedule delays no other.
"""

from scratchlab.models.ensemble.boosting.engine.compilation import (
    jit_entry_point,
    jit_expanded,
)
from scratchlab.runtime.arrays import IndexArray
from scratchlab.runtime.intrinsics import (
    add_atomically,
    load_atomically,
    replace_atomically,
    yield_processor,
)

# The elements of a queue, which is an int64 array. The first two only ever increase.
CLAIMED, PUBLISHED, PHASE, PHASE_START, UNFINISHED = range(5)
QUEUE_SIZE = 16  # two cache lines, so that two queues share none
IDLE = 0  # the phase of a queue that will get no more tasks
NO_TASK = -1
POLLS_PER_YIELD = 1000


@jit_entry_point
def publish_tasks(queue: IndexArray, phase: int, task_count: int) -> None:
    """Start `phase`. All earlier tasks must have finished."""
    queue[PHASE_START], queue[UNFINISHED] = queue[PUBLISHED], task_count
    add_atomically(queue, PHASE, phase - queue[PHASE])
    add_atomically(queue, PUBLISHED, task_count)


@jit_expanded
def claim_task(queue: IndexArray) -> int:
    """Return the index of a task within its phase, or `NO_TASK` after a wait of a microsecond."""
    for _ in range(POLLS_PER_YIELD):
        task = load_atomically(queue, CLAIMED)
        if task < load_atomically(queue, PUBLISHED):
            if replace_atomically(queue, CLAIMED, task, task + 1):
                return task - queue[PHASE_START]
        elif load_atomically(queue, PHASE) == IDLE:
            return NO_TASK
    yield_processor()
    return NO_TASK
