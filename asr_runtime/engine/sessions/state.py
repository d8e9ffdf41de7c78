"""State of a fixed size that a graph carries from block to block, such as a sliding window."""

from collections.abc import Mapping

from asr_runtime.engine.sessions.binding import Binding
from asr_runtime.engine.sessions.pool import Slab, bytes_for
from asr_runtime.engine.sessions.session import Port, Session
from asr_runtime.support.tensors import Array

SIDES = ("/0", "/1")


def state_layout(session: Session) -> dict[str, int]:
    """The buffers that a slab needs for the graph's `past_*` inputs."""
    ports = _state_ports(session).items()
    return {
        name + side: bytes_for(port.shape(), port.dtype) for name, port in ports for side in SIDES
    }


class CarriedState:
    """A run reads one side of each buffer and writes the other, so it can be left uncounted."""

    def __init__(self, session: Session, slab: Slab) -> None:
        ports = _state_ports(session).items()
        sides = [
            {name: slab.view(name + side, port.shape(), port.dtype) for name, port in ports}
            for side in SIDES
        ]
        self._first = sides[0]
        self._arrays = [
            {f"past_{name}": past[name] for name in past}
            | {f"present_{name}": present[name] for name in present}
            for past, present in (sides, sides[::-1])
        ]
        self._bindings = [Binding(session) for _ in SIDES]
        for binding, arrays in zip(self._bindings, self._arrays, strict=True):
            binding.bind(arrays)
        self.reset()

    def reset(self) -> None:
        self._side = 0
        for array in self._first.values():
            array[:] = 0

    def run(self, arrays: Mapping[str, Array], *, advances: bool) -> None:
        binding = self._bindings[self._side]
        binding.run(
            {**self._arrays[self._side], **arrays} if binding.session.copies_inputs else arrays
        )
        self._side ^= advances


def _state_ports(session: Session) -> dict[str, Port]:
    ports = session.inputs.items()
    return {name.removeprefix("past_"): port for name, port in ports if name.startswith("past_")}
