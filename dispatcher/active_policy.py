"""Follows the policy that is active on the server."""

import logging
import threading
from collections.abc import Callable

from dispatcher.remote import Followed, Server, ServerError

_POLL_SECONDS = 1.0

log = logging.getLogger(__name__)


class ActivePolicy:
    def __init__(self, server: Server) -> None:
        self.current: Followed | None = None  # the last that the server told of
        self._server, self._closed = server, threading.Event()
        self._trouble = False

    def start(self, on_change: Callable[[], None]) -> None:
        """Returns after the first attempt, so that no epoch runs under the wrong policy for want of asking."""
        self._ask()

        def poll() -> None:
            while not self._closed.wait(_POLL_SECONDS):
                if self._ask():
                    on_change()

        threading.Thread(target=poll, name="active-policy", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _ask(self) -> bool:
        """True if the policy has changed."""
        try:
            found = self._server.active_policy(self._closed)
        except ServerError as error:
            if not (self._trouble or self._closed.is_set()):
                log.warning("Keeping to %s: %s can't say which is active: %s", self._words, self._server.address, error)
            self._trouble = True
            return False
        changed, self.current = found != self.current, found
        if changed or self._trouble:
            log.info("Following %s", self._words)
        self._trouble = False
        return changed

    @property
    def _words(self) -> str:
        return f"the policy {self.current.name}" if self.current else "its own policy"
