"""Fits a model in a process of its own. In a thread it would hold the interpreter's lock against the epochs."""

import os
import subprocess
import sys
import threading

from pydantic_core import from_json, to_json

from optimizer.learn.runtimes import Learner, RuntimeModel, to_model

_LONGEST = 600.0  # seconds
_NICENESS = 10
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class Refit:
    """Starts at once, on the history as it is now. When it is `done` it has a `model`, or else a `fault`."""

    def __init__(self, learner: Learner) -> None:
        self.model: RuntimeModel | None = None
        self.fault = ""
        self.done = threading.Event()
        self._process: subprocess.Popen[bytes] | None = None
        self._abandoned = False
        threading.Thread(target=self._run, args=[to_json(learner.to_document())], name="refit", daemon=True).start()

    def abandon(self) -> None:
        self._abandoned = True
        if self._process:
            self._process.kill()

    def _run(self, history: bytes) -> None:
        try:
            self.model = to_model(from_json(self._answer(history)))
        except Exception as error:
            self.fault = str(error) or repr(error)
        finally:
            self.done.set()

    def _answer(self, history: bytes) -> bytes:
        pipe, command = subprocess.PIPE, [sys.executable, "-P", "-m", __name__]
        environment = os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        # In a session of its own, so that a Ctrl-C meant for the dispatcher is not reported as a failure.
        with subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, start_new_session=True
        ) as process:
            self._process = process
            try:
                if self._abandoned:
                    raise ChildProcessError("it was abandoned")
                answer, complaints = process.communicate(history, _LONGEST)
            finally:
                process.kill()
        if process.returncode:
            last_line = complaints.decode(errors="replace").strip().rpartition("\n")[2]
            raise ChildProcessError(last_line or f"its process ended with the status {process.returncode}")
        return answer


def _fit() -> None:
    os.nice(_NICENESS)
    model = Learner.from_document(from_json(sys.stdin.buffer.read())).model
    sys.stdout.buffer.write(to_json(model.to_document()))


if __name__ == "__main__":
    _fit()
