"""Nested arguments and results."""

from collections import OrderedDict, defaultdict, namedtuple

from shaderray._transforms.containers import flatten, map_leaves, paths, rebuild

Pair = namedtuple("Pair", "left right")


def test_a_tree_is_rebuilt_with_its_types_and_order():
    tree = {"b": [1, (2, None)], "a": Pair(3, OrderedDict(x=4)), 0: defaultdict(list, y=5), "none": ()}
    leaves, structure = flatten(tree)
    assert leaves == [1, 2, 3, 4, 5]
    assert repr(rebuild(structure, leaves)) == repr(tree)
    assert paths(structure) == ["['b'][0]", "['b'][1][0]", "['a'].left", "['a'].right['x']", "[0]['y']"]
    assert hash(structure) == hash(flatten(map_leaves(str, tree))[1])
