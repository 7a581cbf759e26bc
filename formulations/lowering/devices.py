"""Real device numbers for newcomers. The Problem only counts whole devices, and takes all empty ones for alike."""

from collections.abc import Iterable, Sequence


class Devices:
    """The devices of one node, handed out so that as few newcomers as possible have to wait for a job to leave."""

    def __init__(self, count: int, shared: Iterable[int], whole: Iterable[int], vacated: Iterable[int]) -> None:
        """Stayers hold the `shared` and `whole` devices; those that leave are still on the `vacated` ones."""
        self._number = {device: device for device in shared}
        self._vacated = set(vacated)
        held = {*self._number, *whole}
        self._free = sorted(set(range(count)) - held, key=lambda device: (device in self._vacated, device))

    def keep(self, devices: Iterable[int]) -> None:
        """Lets shares have the numbers that the solver gave them, where those are free now."""
        for device in devices:
            if device in self._free and device not in self._vacated:
                self._free.remove(device)
                self._number[device] = device

    def share(self, device: int) -> Sequence[int]:
        if device not in self._number:
            self._number[device] = self._free.pop(0)
        return (self._number[device],)

    def whole(self, count: int) -> Sequence[int]:
        taken, self._free = self._free[:count], self._free[count:]
        return tuple(sorted(taken))
