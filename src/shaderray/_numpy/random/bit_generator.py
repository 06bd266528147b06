"""What `Generator.bit_generator` gives."""

from typing import Any

from shaderray._numpy.random.stream import Stream


class Threefry:
    """The stream of a generator. Its `state` can be saved and put back."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream

    @property
    def state(self) -> dict[str, Any]:
        key, counter = self._stream.words()
        return {"bit_generator": "Threefry", "state": {"key": key, "counter": counter}}

    @state.setter
    def state(self, state: dict[str, Any]) -> None:
        if not isinstance(state, dict | tuple):
            raise TypeError(f"state: must be a dict, not {type(state).__name__}")
        if not isinstance(state, dict) or state.get("bit_generator") != "Threefry":
            raise ValueError("state: must be that of one of shaderray's generators, whose streams are not NumPy's")
        self._stream.restart_as(Stream.of_words(state["state"]["key"], state["state"]["counter"]))
