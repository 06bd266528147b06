"""What the shader devices share: compiled kernels are cached, and launches go to the driver in batches."""

from abc import abstractmethod
from array import array
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import compress, count, repeat
from operator import call, itemgetter, ne
from typing import Any, NamedTuple, TypeAlias

from shaderray._compiler.plan import Launch, Plan
from shaderray._compiler.seams import Cuts, Piece, pieces_of
from shaderray._compiler.watchdog import LONGEST
from shaderray._errors import DeviceError, warn_performance
from shaderray._graph.node import Node
from shaderray._kernels.kernel import Kernel
from shaderray._runtime import process
from shaderray._runtime.backend import Backend, Bytes, Commit, Stats
from shaderray._runtime.cache import Cache
from shaderray._runtime.interpreter import Interpreter
from shaderray._runtime.pool import Buffer, Storage
from shaderray._runtime.threads import Action
from shaderray._shader.ir import HEADER_WORDS
from shaderray._shader.target import Target

# A batch's parameters share one uniform buffer. Each launch sees a window of it, at an aligned offset.
PARAMETER_WINDOW = 16384
PARAMETER_BYTES = 1 << 18
_PARAMETER_ALIGNMENT = 256

_SMALL_UPLOAD_BYTES = 1 << 14

# A batch is sent once it has this many launches, or enough work to hide the cost of sending it. After a wait
# the GPU is idle, so the first batch is small; they grow slowly enough for the host to stay ahead.
_FIRST_LAUNCHES, _BATCH_LAUNCHES = 12, 128
_FIRST_TRAFFIC, _MOST_TRAFFIC = 1 << 29, 1 << 34
_BATCH_UPLOAD_BYTES = 1 << 24
_BATCH_WORDS = 6000  # of instructions


# A compiled kernel, its buffers, its parameters, and the launch that they are for.
Command: TypeAlias = tuple[Any, tuple[Storage, ...], "array[int]", Launch]

MOST_WORKGROUPS = 65535  # in one dimension


@lru_cache(maxsize=4096)
def grid_of(workgroups: int) -> tuple[int, int, int]:
    """Return a grid with at least this many workgroups."""
    rows = -(-workgroups // MOST_WORKGROUPS)
    return -(-workgroups // rows), rows, 1


class Batch(NamedTuple):
    """The first commands of the queue, with their parameters in one buffer."""

    commands: list[Command]
    offsets: list[int]
    parameters: bytearray
    sent: Action  # takes them off the queue; do it `together` with sending them, so that none is lost or sent twice


class _Commands:
    """Makes the commands of one plan. A loop tends to repeat its arguments, so the last parameters are kept."""

    def __init__(self, plan: Plan, programs: list[Any]) -> None:
        self._launches, self._programs = plan.launches, programs
        self._pickers = [_picker(launch.buffers) for launch in plan.launches]
        self._readers: dict[int, list[int]] = {}  # the launches that each argument reaches
        for number, launch in enumerate(plan.launches):
            for _, argument, _ in launch.patches:
                self._readers.setdefault(argument, []).append(number)
        self._last = [0] * (max(self._readers, default=0) + 1), [launch.words for launch in plan.launches]

    def __call__(self, storages: tuple[Storage, ...], arguments: list[int]) -> Iterator[Command]:
        last, parameters = self._last
        if arguments != last:
            changed, parameters = compress(count(), map(ne, arguments, last)), parameters.copy()
            for number in {number for argument in changed for number in self._readers.get(argument, ())}:
                parameters[number] = self._launches[number].parameters(arguments)
            self._last = arguments.copy(), parameters
        return zip(self._programs, map(call, self._pickers, repeat(storages)), parameters, self._launches)


def _picker(places: tuple[int, ...]) -> Callable[[tuple[Storage, ...]], tuple[Storage, ...]]:
    return itemgetter(*places) if len(places) > 1 else itemgetter(slice(places[0], places[0] + 1))


class _CommandsInParts:
    """As `_Commands`, for a plan with seams. Its launches are cut again whenever the offsets of its views change."""

    def __init__(self, plan: Plan, backend: "BatchingBackend") -> None:
        self._plan, self._backend = plan, backend
        self._cuts: Cuts = {}
        self.pieces: list[Piece] = []  # of the last call

    def __call__(self, storages: tuple[Storage, ...], arguments: list[int]) -> Iterator[Command]:
        self.pieces, commands = pieces_of(self._plan, arguments, self._backend.target, self._cuts), []
        for launch, parts, _ in self.pieces:
            whole = map(storages.__getitem__, launch.buffers)
            bound = tuple(each if part is None else each.handle[part] for each, part in zip(whole, parts))
            commands.append((self._backend.program(launch.kernel), bound, launch.words, launch))
        further = sum(piece.launch.is_counted for piece in self.pieces) - len(self._plan.kernels)
        self._backend.note_pieces(commands, further)
        return iter(commands)


class BatchingBackend(Backend):
    def __init__(self, target: Target, is_hardware: bool, driver: str) -> None:
        super().__init__(target, is_hardware, driver)
        self._programs: Cache[str, Any] = Cache(4096)
        self._commands: Cache[Plan, _Commands | _CommandsInParts] = Cache(512)
        self._queue: list[Command] = []
        self._queued_storages: set[Storage] = set()
        self._queued_traffic = self._queued_words = self._queued_upload_bytes = 0
        self._batch_traffic = _FIRST_TRAFFIC
        self._has_warned = False
        self.is_open = False
        self.retarget(target)
        process.driven.add(self)

    def retarget(self, target: Target) -> None:
        """Set the target, while the device has no array and no plan."""
        self.target = target
        if not target.draws and not target.tuning.is_fxc:  # which takes 4 s or more for each of its shaders
            self.interpreter = Interpreter(self)
            self.largest_small = self.interpreter.largest

    @abstractmethod
    def _compile(self, kernel: Kernel) -> Any: ...

    @abstractmethod
    def _submit(self, batch: Batch) -> None:
        """Send the commands to the driver."""

    @abstractmethod
    def _submit_timed(self, launches: int) -> list[float]:
        """Send the queue, which has this many `launches`, and wait. Return the seconds of each."""

    @abstractmethod
    def _transfer(self, storage: Storage, data: Bytes) -> None:
        """Write to `storage`, after the commands sent so far and before those to come."""

    @abstractmethod
    def _wait(self) -> None:
        """Wait for all that was sent."""

    @abstractmethod
    def _forget_driver(self) -> None:
        """Let go of a driver's device that was lost. The next use opens another."""

    def _lose(self, cause: str) -> DeviceError:
        """Give up every array on the device and start afresh. Return the error to raise."""
        try:
            self._start_afresh()
        except BaseException:
            self._start_afresh()
            raise
        return DeviceError(f"{cause}. The arrays on the device are gone, but new ones can be made")

    def _start_afresh(self) -> None:
        self.losses += 1
        self._queued_upload_bytes = 0
        self._forget_driver()
        if self.interpreter:
            self.interpreter.abandon()
        for kept in (self._queue, self._queued_storages, self._commands, self._programs, self.tables, self.macros):
            kept.clear()
        self.pool.abandon()

    def prepare_to_exit(self) -> None:
        with suppress(DeviceError):
            self._wait()

    def program(self, kernel: Kernel) -> Any:
        """Return the kernel, compiled."""
        if program := self._programs.get(kernel.source):
            return program
        if kernel.emulates_float64 and not self._has_warned:
            self._has_warned = True
            warn_performance(
                "this device has no float64, so its arithmetic is emulated: exact, but many times slower. "
                "Use float32 (dtype=sr.float32, or .astype) where its precision is enough"
            )
        self._counts.compiles += 1
        return self._programs.put(kernel.source, self._compile(kernel))

    def _commands_of(self, plan: Plan, storages: tuple[Storage, ...], arguments: list[int]) -> Iterator[Command]:
        if commands := self._commands.get(plan):
            return commands(storages, arguments)
        if plan.seams:
            return self._commands.put(plan, _CommandsInParts(plan, self))(storages, arguments)
        programs = [self.program(launch.kernel) for launch in plan.launches]
        if plan is not self._passing:
            return self._commands.put(plan, _Commands(plan, programs))(storages, arguments)
        self._passing = None  # if it runs again, as under `jit`, it is worth preparing
        buffers = [tuple([storages[buffer] for buffer in launch.buffers]) for launch in plan.launches]
        return zip(programs, buffers, [launch.parameters(arguments) for launch in plan.launches], plan.launches)

    def note_pieces(self, commands: list[Command], further_launches: int) -> None:
        """Take note of the parts that are about to be in use, and of the launches that the plan does not count."""
        self._queued_storages.update(part for _, bound, _, _ in commands for part in bound)
        self._counts.launches += further_launches

    def new_storage(self, capacity: int) -> Storage:
        """Return memory that is no part of the pool."""
        return Storage(self._allocate(self._create, capacity), capacity)

    def run_apart(self, kernel: Kernel, data: Bytes, items: int) -> Bytes:
        """Run one workgroup from `data` to as many bytes, leaving no trace in the pool, the caches or the counters."""
        program, storages = self._compile(kernel), (self.new_storage(data.nbytes), self.new_storage(data.nbytes))
        words = array("I", [0, 0, items, *[0] * (kernel.parameters - HEADER_WORDS), *kernel.constants])
        self._transfer(storages[1], data)
        self._queue.append((program, storages, words, Launch(kernel, (0, 1), words, (), 1)))
        result = self._read(storages[0], 0, data.nbytes)
        self._discard(list(storages))
        return result

    def enqueuing(self, launch: Launch, storages: tuple[Storage, ...]) -> Action:
        """Return the action that queues a launch of the interpreter."""
        command = self.program(launch.kernel), storages, launch.words, launch
        self._queued_storages.update(storages)
        self._queued_words += len(launch.words)
        self._counts.launches += 1
        return partial(self._queue.append, command)

    def send_if_due(self) -> None:
        if self._queued_words >= _BATCH_WORDS or len(self._queue) >= _BATCH_LAUNCHES:
            self.flush()

    def _seal(self) -> None:
        if self.interpreter:
            self.interpreter.seal()

    def stats(self) -> Stats:
        self._seal()
        found = super().stats()
        found.bytes_in_use += self.interpreter.bytes_in_use() if self.interpreter else 0
        found.peak_bytes = max(found.peak_bytes, found.bytes_in_use)
        return found

    def free_memory(self) -> None:
        if self.interpreter:
            self.tables.clear()
            self.flush()
            self.interpreter.release()
        super().free_memory()

    def _enqueue(self, commands: Iterator[Command], commit: Commit, buffers: list[Buffer]) -> None:
        try:
            self._queue += commands
            commit(buffers)
        except BaseException:
            self._queue += commands  # an iterator adds nothing the second time
            commit(buffers)
            raise

    def _launch(
        self, plan: Plan, storages: tuple[Storage, ...], arguments: list[int], commit: Commit, buffers: list[Buffer]
    ) -> None:
        self._seal()
        self._queued_storages.update(storages)
        self._enqueue(self._commands_of(plan, storages, arguments), commit, buffers)
        self._queued_traffic += plan.traffic
        if len(self._queue) >= _BATCH_LAUNCHES or self._queued_traffic >= self._batch_traffic:
            if self._batch_traffic == _FIRST_TRAFFIC <= plan.traffic and len(self._queue) > 2 * _FIRST_LAUNCHES:
                self._submit(self._batch(_FIRST_LAUNCHES))  # the GPU works while the rest is encoded
            while self._batch_traffic == _FIRST_TRAFFIC and len(self._queue) > 3 * _BATCH_LAUNCHES // 2:
                self._submit(self._batch(_BATCH_LAUNCHES))  # likewise, where the launches are small and many
            self.flush()
            self._batch_traffic = min(self._batch_traffic * 5 // 4, _MOST_TRAFFIC)

    def _launch_timed(
        self, plan: Plan, storages: tuple[Storage, ...], arguments: list[int], commit: Commit, buffers: list[Buffer]
    ) -> list[float]:
        self.synchronize()
        self._queued_storages.update(storages)
        self._enqueue(self._commands_of(plan, storages, arguments), commit, buffers)
        if not isinstance(cut := self._commands.get(plan), _CommandsInParts):
            return self._submit_timed(len(plan.launches))
        times = [0.0] * len(plan.launches)
        for piece, seconds in zip(cut.pieces, self._submit_timed(len(cut.pieces)), strict=True):
            times[piece.number] += seconds
        return times

    def _batch(self, most: int | None = None) -> Batch:
        offsets: list[int] = []
        parameters, seconds = bytearray(), 0.0
        for _, _, words, launch in self._queue[:most]:
            seconds += launch.seconds
            if (offset := len(parameters)) > PARAMETER_BYTES - PARAMETER_WINDOW or (seconds > LONGEST and offsets):
                break
            offsets.append(offset)
            parameters += words
            parameters += bytes(-len(parameters) % _PARAMETER_ALIGNMENT)
        first = slice(len(offsets))
        return Batch(self._queue[first], offsets, parameters, partial(self._queue.__delitem__, first))

    def _take_for_upload(self, nbytes: int) -> Buffer:
        """To write over what queued launches use costs a submission, which is more than a little new memory does."""
        if self.interpreter:
            self._queued_storages.update(self.interpreter.bindings)
        return self.pool.take(nbytes, self._queued_storages if nbytes <= _SMALL_UPLOAD_BYTES else ())

    def _write(self, storage: Storage, data: Bytes) -> None:
        if storage in self._queued_storages:  # queued launches still need what it held before
            self.flush()
        self._transfer(storage, data)
        self._queued_upload_bytes += storage.capacity
        if self._queued_upload_bytes >= _BATCH_UPLOAD_BYTES:
            self.flush()

    def download(self, node: Node, start: int, stop: int) -> Bytes:
        self._seal()
        self._batch_traffic, self.streak, self.is_eager = _FIRST_TRAFFIC, 0, False
        return super().download(node, start, stop)

    def synchronize(self) -> None:
        self.flush()
        self._batch_traffic, self.streak, self.is_eager = _FIRST_TRAFFIC, 0, False
        self._wait()

    def flush(self) -> None:
        self._seal()
        while self._queue or self._queued_upload_bytes:
            self._submit(self._batch())
            self._queued_upload_bytes = 0
        self._queued_storages.clear()
        self._queued_traffic = self._queued_words = 0
