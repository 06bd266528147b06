"""Takes nested tuples, named tuples, lists and dicts apart into their leaves, and puts them together again."""

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Iterator
from numbers import Number
from typing import Any, TypeAlias

# Hashable. A leaf's is None, and a container's is (its type, its keys, the structures of its items).
Structure: TypeAlias = tuple[type, Any, tuple["Structure", ...]] | None

_DICTS = (dict, OrderedDict, defaultdict)
_NOTHING: Structure = (type(None), None, ())


def flatten(tree: Any) -> tuple[list[Any], Structure]:
    """Return the leaves of `tree` and its structure. None holds no leaf, and a dict keeps its order."""
    leaves: list[Any] = []
    return leaves, _take_apart(tree, leaves)


def _is_tuple(tree: Any) -> bool:
    return type(tree) is tuple or (isinstance(tree, tuple) and hasattr(tree, "_fields"))


def _take_apart(tree: Any, leaves: list[Any]) -> Structure:
    kind = type(tree)
    if kind is tuple or kind is list or (isinstance(tree, tuple) and _is_tuple(tree)):
        return kind, None, tuple([_take_apart(item, leaves) for item in tree])
    if kind in _DICTS:
        # With the types, since the keys 1, 1.0 and True are equal.
        keys = tuple(tree), tree.default_factory if kind is defaultdict else None, tuple(map(type, tree))
        return kind, keys, tuple([_take_apart(item, leaves) for item in tree.values()])
    if tree is None:
        return _NOTHING
    leaves.append(tree)
    return None


def rebuild(structure: Structure, leaves: Iterable[Any]) -> Any:
    """Return the tree of `structure` that holds `leaves`."""
    return _put_together(structure, iter(leaves))


def _put_together(structure: Structure, leaves: Iterator[Any]) -> Any:
    if structure is None:
        return next(leaves)
    kind, keys, parts = structure
    if kind is type(None):
        return None
    items = [next(leaves) if part is None else _put_together(part, leaves) for part in parts]
    if kind is tuple or kind is list:
        return kind(items)
    if keys is not None:
        names, factory, _ = keys
        return kind(factory, zip(names, items)) if kind is defaultdict else kind(zip(names, items))
    return kind(*items)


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


def mutable_containers(tree: Any) -> list[Any]:
    """Return the lists and dicts in `tree`."""
    found = [tree]
    for item in found:
        found += item.values() if type(item) in _DICTS else item if type(item) is list or _is_tuple(item) else ()
    return [item for item in found if type(item) in (list, *_DICTS)]


def paths(structure: Structure) -> list[str]:
    """Return the way to each leaf as Python would write it, such as `[0]['bias']`, for messages."""
    if structure is None:
        return [""]
    kind, keys, parts = structure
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
