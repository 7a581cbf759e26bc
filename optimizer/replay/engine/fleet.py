"""Nodes come and go, and are paid for while they are there."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from instances.cluster import Node
from instances.replay import StockOut
from optimizer.replay.engine.agenda import Agenda, Phase, instant
from optimizer.replay.engine.room import Seat
from optimizer.replay.engine.weather import next_interruption
from optimizer.replay.scene import NodeState, Scene


@dataclass(slots=True)
class Meter:
    """One node's use as of `settled`. Times are seconds, and GPU times GPU-seconds."""

    node: Node
    billed: bool
    ready_at: float = 0.0
    life: int = 0  # counts its boots and shutdowns, to tell outdated events
    stock_outs: int = 0
    gpus_held: float = 0.0
    part_held: float = 0.0
    settled: float = 0.0
    seconds: float = 0.0
    unused: float = 0.0
    booting: float = 0.0
    idle: float = 0.0

    def settle(self, now: float) -> None:
        since, self.settled = self.settled, now
        if self.billed:
            booting = max(0.0, min(now, self.ready_at) - since)
            self.seconds += now - since
            self.unused += (1 - self.part_held) * (now - since)
            self.booting += self.node.gpus * booting
            self.idle += (self.node.gpus - self.gpus_held) * (now - since - booting)


class Fleet:
    def __init__(self, scene: Scene, agenda: Agenda, seed: int, on_loss: Callable[[int], None]) -> None:
        """`on_loss` must clear a node of its replicas."""
        self._scene, self._agenda, self._seed, self._on_loss = scene, agenda, seed, on_loss
        self.meters = [Meter(node, billed=node.state != "launchable") for node in scene.instance.nodes]
        self.launches = self.interruptions = self.stock_changes_to_come = 0
        self.booted_by = 0.0  # the end of the last boot so far
        self.gpus_up = sum(meter.node.gpus for meter in self.meters if meter.billed)
        self.gpus_held = 0.0
        self.fixed_price = sum(meter.node.fixed_price for meter in self.meters)
        self.price = sum(meter.node.price for meter in self.meters if meter.billed)
        for index, meter in enumerate(self.meters):
            if meter.billed:
                self._expect_interruption(index)
            if meter.node.closes_in is not None:
                agenda.at(meter.node.closes_in, Phase.NODE, self._close, index)

    def expect(self, stock_out: StockOut) -> None:
        nodes = [index for index, meter in enumerate(self.meters) if stock_out.covers(meter.node)]
        if stock_out.start:
            self._agenda.at(stock_out.start, Phase.NODE, self._restock, nodes, 1)
        else:
            self._restock(nodes, 1)
        if stock_out.end is not None:
            self.stock_changes_to_come += 1
            self._agenda.at(stock_out.end, Phase.NODE, self._restock, nodes, -1)

    def launch(self, index: int) -> None:
        """Nothing happens to a node that is there already."""
        if not self.meters[index].billed:
            self.launches += 1
            self._bill(index, True)
            self._boot(index)
            self._note_if_idle(index)

    def release(self, index: int) -> None:
        """Only a launched node that holds nothing goes."""
        if self._scene.release_at[index] < math.inf:
            self._shut_down(index)

    def count(self, seat: Seat, sign: int) -> None:
        """A replica comes or goes. The scene's `residents` say so already."""
        meter = self.meters[seat.node]
        meter.settle(self._agenda.now)
        meter.gpus_held += sign * seat.gpus
        meter.part_held += sign * seat.part
        self.gpus_held += sign * seat.gpus
        self._note_if_idle(seat.node)

    def close_books(self, *, wait_for_releases: bool) -> None:
        for meter, release_at in zip(self.meters, self._scene.release_at.tolist(), strict=True):
            meter.settle(release_at if wait_for_releases and release_at < math.inf else self._agenda.now)

    def _note_if_idle(self, index: int) -> None:
        scene, agenda, meter = self._scene, self._agenda, self.meters[index]
        if scene.residents[index] or meter.node.state != "launchable":
            scene.release_at[index] = math.inf
            return
        time = instant(max(agenda.now, meter.ready_at) + scene.instance.replay.release_after)
        if meter.ready_at > agenda.now:  # whoever launched it gets one epoch to use it
            time = max(time, agenda.epoch_from(meter.ready_at))
        if scene.release_at[index] != time:
            scene.release_at[index] = time
            agenda.at(time, Phase.RELEASE, self._release_if_due, index)

    def _release_if_due(self, index: int) -> None:
        if self._scene.release_at[index] <= self._agenda.now:
            self._shut_down(index)

    def _bill(self, index: int, billed: bool) -> None:
        meter = self.meters[index]
        meter.settle(self._agenda.now)
        change, meter.billed = billed - meter.billed, billed
        self.gpus_up += change * meter.node.gpus
        self.price += change * meter.node.price

    def _boot(self, index: int) -> None:
        meter, now = self.meters[index], self._agenda.now
        meter.settle(now)
        meter.life += 1
        meter.ready_at = self._scene.ready_at[index] = instant(now + meter.node.boot_time)
        self.booted_by = max(self.booted_by, meter.ready_at)
        self._set(index, NodeState.BOOTING if meter.ready_at > now else NodeState.UP)
        if meter.ready_at > now:
            self._agenda.at(meter.ready_at, Phase.NODE, self._booted, index, meter.life)
        self._expect_interruption(index)

    def _booted(self, index: int, life: int) -> None:
        if self.meters[index].life == life:
            self._set(index, NodeState.UP)
            self._agenda.changed = True

    def _expect_interruption(self, index: int) -> None:
        meter = self.meters[index]
        time = next_interruption(self._seed, meter.node.name, meter.node.interruptions_per_hour, meter.ready_at)
        self._agenda.at(time, Phase.NODE, self._interrupt, index, meter.life)

    def _interrupt(self, index: int, life: int) -> None:
        meter = self.meters[index]
        if meter.life == life:
            self.interruptions += 1
            self._agenda.changed = True
            self._on_loss(index)
            if meter.node.state == "launchable":
                self._shut_down(index)
            else:
                self._boot(index)

    def _close(self, index: int) -> None:
        self._agenda.changed = True
        self._on_loss(index)
        self._shut_down(index)
        self._set(index, NodeState.GONE)

    def _shut_down(self, index: int) -> None:
        meter = self.meters[index]
        self._bill(index, False)
        meter.life += 1
        self._scene.release_at[index] = math.inf
        self._set(index, NodeState.OUT_OF_STOCK if meter.stock_outs else NodeState.DOWN)

    def _restock(self, nodes: list[int], change: int) -> None:
        self.stock_changes_to_come -= change < 0
        self._agenda.changed = True
        for index in nodes:
            meter = self.meters[index]
            meter.stock_outs += change
            if not meter.billed and self._scene.state[index] != NodeState.GONE:
                self._set(index, NodeState.OUT_OF_STOCK if meter.stock_outs else NodeState.DOWN)

    def _set(self, index: int, state: NodeState) -> None:
        self._scene.state[index] = state
        self._scene.usable[index] = state <= NodeState.UP and self.meters[index].node.takes_new_work
        self._scene.changed_nodes.add(index)
