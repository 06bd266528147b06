"""A model's graph as a list of calls, in an order in which they can run."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from math import inf
from typing import Any, NamedTuple

import numpy as np

from shaderray._array.ndarray import Array
from shaderray._models.errors import within
from shaderray._models.values import Value, folded, results_of
from shaderray._models.weights import Weight, present
from shaderray._numpy.execution import compute


class Operation(NamedTuple):
    """One call of `function(*inputs)`, which returns a value or a tuple of them, and writes to none of its inputs.

    The name "" is an input that is left out and passed as None, or an output that is not wanted.
    """

    label: str  # for messages, such as "Conv 'stem'"
    function: Callable[..., Any]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    folds: bool = True  # False if it draws random numbers, has state or runs other graphs

    def run(self, values: dict[str, Value]) -> None:
        with within(self.label), np.errstate(all="ignore"):
            given = [present(values[name]) if name else None for name in self.inputs]
            results = (folded if self.folds else results_of)(self.function, given)
            if any(self.outputs[len(results) :]):
                raise ValueError(f"it has {len(results)} outputs, not {len(self.outputs)}")
        values.update((name, result) for name, result in zip(self.outputs, results) if name)


def ordered(steps: Sequence[Operation], given: Container[str], wanted: Iterable[str]) -> list[Operation]:
    """Return the steps that make `wanted` from `given`, each after those that it reads."""
    makers: dict[str, int] = {}
    for number, step in enumerate(steps):
        for name in filter(None, step.outputs):
            if makers.setdefault(name, number) != number:
                raise ValueError(f"{name!r} is made by both {steps[makers[name]].label} and {step.label}")
    begun: set[int] = set()
    done: dict[int, Operation] = {}
    stack = [(-1, iter(wanted))]
    while stack:
        reader, names = stack[-1]
        name = next((name for name in names if name and name not in given and makers.get(name) not in done), "")
        if not name:
            stack.pop()
            done.update({reader: steps[reader]} if stack else {})
        elif name not in makers:
            needer = steps[reader].label if reader >= 0 else "the graph's output"
            raise ValueError(f"{needer} needs {name!r}, which nothing makes")
        elif makers[name] in begun:
            raise ValueError(f"the graph has a cycle through {steps[makers[name]].label}")
        else:
            begun.add(makers[name])
            stack.append((makers[name], iter(steps[makers[name]].inputs)))
    return list(done.values())


def _fold(step: Operation, values: dict[str, Value]) -> bool:
    """Run a step if it reads only constants, unless it would keep one of the device's in a wider dtype."""
    given = {name: values.get(name) for name in step.inputs if name}
    if not step.folds or any(name not in values or type(x) is Weight for name, x in given.items()):
        return False
    narrowest = min((x.itemsize for x in given.values() if isinstance(x, Array)), default=inf)
    step.run(given)
    results = {name: given[name] for name in step.outputs if name}
    if any(isinstance(x, Array) and x.itemsize > narrowest for x in results.values()):
        return False
    values.update(results)
    return True


class ModelGraph:
    """A function from the values of `inputs` to a tuple of those of `outputs`.

    Steps that read only constants run once, here. Those that read a `Weight` run in every call.
    """

    def __init__(
        self, steps: Sequence[Operation], constants: Mapping[str, Value], inputs: Sequence[str], outputs: Sequence[str]
    ) -> None:
        self.inputs, self.outputs = tuple(inputs), tuple(outputs)
        values = {name: value for name, value in constants.items() if name not in self.inputs}
        self._steps: list[Operation] = []
        for step in ordered(steps, {*values, *inputs}, outputs):
            if not _fold(step, values):
                self._steps.append(step)
        last_use = {name: n for n, step in enumerate(self._steps) for name in (*step.outputs, *step.inputs) if name}
        self._constants = {name: value for name, value in values.items() if name in last_use or name in self.outputs}
        # Else each call would compute them again.
        compute(*(value for value in self._constants.values() if isinstance(value, Array)))
        # The planner stores a value that is still held, so dropping them is what lets operators fuse.
        self._spent: list[list[str]] = [[] for _ in self._steps]
        for name in last_use.keys() - self.outputs:
            self._spent[last_use[name]].append(name)

    def __call__(self, *arguments: Value) -> tuple[Value, ...]:
        if len(arguments) != len(self.inputs):
            raise ValueError(f"a graph of {len(self.inputs)} inputs is given {len(arguments)}")
        values = self._constants | dict(zip(self.inputs, arguments))
        for step, spent in zip(self._steps, self._spent):
            step.run(values)
            for name in spent:
                del values[name]
        return tuple(present(values[name]) if name else None for name in self.outputs)
