"""Takes nested tuples, named tuples, lists and dicts apart into their leaves, and puts them together again."""

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Iterator
from numbers import Number
from typing import Any, TypeAlias

from shaderray._transforms.exactness import exact

# Hashable. A leaf's is None, and a container's is (its type, its keys, the structures of its items).
Structure: TypeAlias = tuple[type, Any, tuple["Structure", ...]] | None

_DICTS = (dict, OrderedDict, defaultdict)
_NOTHING: Structure = (type(None), None, ())


class _Again:
    """The type in the structure of a list or a dict that has come before. Its number stands in place of the keys."""


def flatten(tree: Any) -> tuple[list[Any], Structure]:
    """Return the leaves of `tree` and its structure. None holds no leaf, and a dict keeps its order."""
    leaves: list[Any] = []
    return leaves, _take_apart(tree, leaves, None)


def flatten_shared(tree: Any, known: Iterable[Any] = ()) -> tuple[list[Any], Structure, list[Any]]:
    """As `flatten`, but a list or a dict that comes again, even within itself, or that is `known`, is only referred to.

    Also return all the lists and dicts in the order of their numbers, beginning with the `known`.
    """
    leaves: list[Any] = []
    met = {id(container): (number, container) for number, container in enumerate(known)}
    return leaves, _take_apart(tree, leaves, met), [container for _, container in met.values()]


def _take_apart(tree: Any, leaves: list[Any], met: dict[int, tuple[int, Any]] | None) -> Structure:
    kind = type(tree)
    if kind is tuple or (isinstance(tree, tuple) and hasattr(tree, "_fields")):
        return kind, None, tuple([_take_apart(item, leaves, met) for item in tree])
    if kind is list or kind in _DICTS:
        if met is not None:
            if id(tree) in met:
                return _Again, met[id(tree)][0], ()
            met[id(tree)] = len(met), tree
        if kind is list:
            return kind, None, tuple([_take_apart(item, leaves, met) for item in tree])
        exactly = tuple([None if type(key) is str else exact(key) for key in tree])
        keys = tuple(tree), tree.default_factory if kind is defaultdict else None, exactly
        return kind, keys, tuple([_take_apart(item, leaves, met) for item in tree.values()])
    if tree is None:
        return _NOTHING
    leaves.append(tree)
    return None


def rebuild(structure: Structure, leaves: Iterable[Any], containers: list[Any] | None = None) -> Any:
    """Return the tree of `structure` that holds `leaves`. Its lists and dicts are added to the known `containers`."""
    return _put_together(structure, iter(leaves), [] if containers is None else containers)


def _put_together(structure: Structure, leaves: Iterator[Any], containers: list[Any]) -> Any:
    if structure is None:
        return next(leaves)
    kind, keys, parts = structure
    if kind is type(None):
        return None
    if kind is _Again:
        return containers[keys]
    container: Any = None
    if kind is list or keys is not None:  # made before its items, which may refer to it
        containers.append(container := kind(keys[1]) if kind is defaultdict else kind())
    items = [next(leaves) if part is None else _put_together(part, leaves, containers) for part in parts]
    if container is None:
        return tuple(items) if kind is tuple else kind(*items)
    if keys is None:
        container += items
    else:
        container.update(zip(keys[0], items))
    return container


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    """Return `tree` with `function` applied to each leaf."""
    leaves, structure = flatten(tree)
    return rebuild(structure, map(function, leaves))


def numeric(leaves: list[Any], operation: str) -> list[Any]:
    """Return `leaves`, unless one is an object that may hold arrays but is not taken apart, such as a dataclass."""
    for leaf in leaves:
        if not isinstance(leaf, Number | range | str) and not hasattr(leaf, "__array__"):
            raise TypeError(
                f"{operation}: works on arrays and numbers, in any nest of tuples, named tuples, lists and dicts, "
                f"not on a {type(leaf).__name__}"
            )
    return leaves


def paths(structure: Structure) -> list[str]:
    """Return the way to each leaf as Python would write it, such as `[0]['bias']`, for messages."""
    if structure is None:
        return [""]
    kind, keys, parts = structure
    if not parts:
        return []
    if hasattr(kind, "_fields"):
        steps = [f".{field}" for field in kind._fields]
    else:
        steps = [f"[{key!r}]" for key in (range(len(parts)) if keys is None else keys[0])]
    return [step + rest for step, part in zip(steps, parts) for rest in paths(part)]


def leaves_for(structure: Structure, tree: Any, what: str, is_prefix: bool = False) -> list[Any]:
    """Return the item of `tree` for each leaf of `structure`. A prefix may have one item for a whole container."""
    own = flatten(tree)[1]
    if own is None or own == _NOTHING:
        if is_prefix or own == structure:
            return [tree] * len(paths(structure))
    elif structure is not None and structure != _NOTHING:
        _, keys, parts = structure
        is_alike = len(tree) == len(parts) and (set(tree) == set(keys[0]) if own[1] and keys else own[1] is keys)
        if is_alike:
            items = tree if keys is None else [tree[name] for name in keys[0]]
            return [leaf for part, item in zip(parts, items) for leaf in leaves_for(part, item, what, is_prefix)]
    found, wanted = (rebuild(shape, [...] * len(paths(shape))) for shape in (own, structure))
    raise ValueError(f"{what}: expected the structure {wanted}, not {found}".replace("Ellipsis", "*"))
