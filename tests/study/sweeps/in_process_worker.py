"""A `Worker` that calls in this process, which saves the seconds that a new one takes to import."""

from scratchlab.study.execution.worker import Worker, _call_in_child


class InProcessWorker(Worker):
    def call(self, function, *arguments):
        return _call_in_child(function, arguments)
