"""Makes the function of one layer: finds its weights, and gives it what it asks for of its configuration."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial, reduce
from inspect import Parameter
from typing import Any, NamedTuple

import shaderray as sr
from shaderray._models.tfjs.layers import activations, pictures, recurrent
from shaderray._models.tfjs.layers.options import Activation, Dialect, Inner, Masked, Weight, masked, unmasked
from shaderray._models.tfjs.layers.table import KEEP_MASKS, LAYERS, MERGES, unsupported
from shaderray._models.tfjs.signatures import Operator, options_of
from shaderray._models.tfjs.spatial import with_channels_last
from shaderray._models.tfjs.weights import Weights
from shaderray._models.values import Value
from shaderray._models.weights import present

_SWITCHED_BY = {"bias": "use_bias", "gamma": "scale", "beta": "center"}
_DISPUTED = object()  # in place of a mask


class Scope(NamedTuple):
    """Where a layer lies. Each version of Keras puts other things around a layer's name in those of its weights."""

    owners: tuple[str, ...] = ()  # the name of a weight holds one of these
    hints: tuple[str, ...] = ()  # and of several such weights, the right one holds most of these


class Shelf:
    """Hands out the weights of a model, and knows which are left."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._by_kind = defaultdict(list)
        for name in weights:
            self._by_kind[name.removesuffix(":0").rpartition("/")[2]].append(name)

    def take(self, scope: Scope, path: str) -> Value:
        """Return the weight whose name ends in `path`, or None."""
        found = [
            name
            for name in self._by_kind[path.rpartition("/")[2]]
            if name.removesuffix(":0").endswith(f"/{path}") and any(owner in f"/{name}" for owner in scope.owners)
        ]
        name = min(found, key=lambda name: (-sum(hint in f"/{name}" for hint in scope.hints), len(name)), default=None)
        return None if name is None else self._weights.read(name, is_learned=lambda _: True)

    def require_none_left(self) -> None:
        if left := [name for name in self._weights if name not in self._weights.taken]:
            raise ValueError(f"no layer takes the weights {left[:10]}")


def _with_weights(function: Operator, options: Mapping[str, Any], *inputs: Value, **named: Value) -> Value:
    return function(*inputs, **{name: present(value) for name, value in options.items()} | named)


def _call(kind: str, data_format: str, function: Operator, *inputs: Value, **named: Value) -> Value:
    """Call a layer on values that may have masks."""
    masks, values = [x.mask if isinstance(x, Masked) else None for x in inputs], [unmasked(x) for x in inputs]
    offered = {"mask": masks[0], "masks": masks} | {name: unmasked(x) for name, x in named.items()}
    function = partial(function, **{name: x for name, x in offered.items() if name in options_of(LAYERS[kind])})
    if kind in pictures.LAYERS:
        return with_channels_last(data_format, values[0], lambda x: function(x, *values[1:]))
    result = function(*values)
    # A merged step counts if it does in every input that has a mask.
    kept = [mask for mask in masks if mask is not None and kind in KEEP_MASKS]
    return masked(result, reduce(sr.logical_and, kept)) if kept else result


def _call_in_keras_3(kind: str, call: Operator, *inputs: Value, **named: Value) -> Value:
    """Refuse the masks that Keras 3.16 merges or drops unlike Keras 2. Which releases do so is not known to us."""
    masks = [x.mask for x in inputs if isinstance(x, Masked)]
    uses_masks = options_of(LAYERS[kind]).keys() & {"mask", "masks"}
    if (masks and kind in (*MERGES, "Concatenate")) or (uses_masks and any(mask is _DISPUTED for mask in masks)):
        raise NotImplementedError("a mask of Keras 3 cannot be merged, or used after a recurrent or wrapped layer")
    result = call(*inputs, **named)
    if masks and kind in recurrent.LAYERS:
        return tuple(Masked(y.values, _DISPUTED) if isinstance(y, Masked) else y for y in result)
    return Masked(result.values, _DISPUTED) if masks and kind == "TimeDistributed" else result


class Builder:
    """Without a shelf it reads no weights, and serves only to find what is `lacking`."""

    def __init__(self, dialect: Dialect, shelf: Shelf | None, model: Callable[..., Operator | None]) -> None:
        """`model(builder, saved, scope)` returns the function of a layer that is a model, and None for any other."""
        self.dialect, self.shelf, self._model = dialect, shelf, model
        self.lacking: list[str] = []

    def layer(self, saved: Mapping[str, Any], scope: Scope, call_options: Mapping[str, Any]) -> Operator:
        if (model := self._model(self, saved, scope)) is not None:
            self.lacking += [f"{saved['class_name']} with training"] * bool(call_options.get("training"))
            return model
        # Keras 3 saves its plain operations as layers, and some have a layer's name and another meaning.
        kind = "keras.ops." * (".ops." in str(saved.get("module"))) + saved["class_name"]
        config = recurrent.spelled_out(kind, {**saved["config"], **call_options}, self.dialect)
        self.lacking += unsupported(kind, config)
        if kind not in LAYERS:
            return activations.linear
        scope = Scope((*scope.owners, f"/{config.get('name')}/"), (*scope.hints, f"/{config.get('name')}/"))
        options = {name: self._option(kind, one, config, scope) for name, one in options_of(LAYERS[kind]).items()}
        function = partial(_with_weights, LAYERS[kind], {name: x for name, x in options.items() if x is not None})
        call = partial(_call, kind, config.get("data_format") or "channels_last", function)
        return partial(_call_in_keras_3, kind, call) if self.dialect == "keras3" else call

    def _option(self, kind: str, parameter: Parameter, config: Mapping[str, Any], scope: Scope) -> Any:
        name, annotation, value = parameter.name, parameter.annotation, config.get(parameter.name)
        if annotation is Weight:
            return self._weight(kind, parameter, config, scope)
        if annotation is Inner and value is not None:
            if isinstance(value, list):
                scopes = (scope._replace(hints=(*scope.hints, f"/RNNCell_{k}/")) for k in range(len(value)))
                return [self.layer(saved, inner, {}) for saved, inner in zip(value, scopes)]
            return self.layer(value, scope._replace(hints=(*scope.hints, f"/{name.removesuffix('layer')}")), {})
        if annotation is Activation and value is not None:
            function = activations.named(value, self.dialect)
            self.lacking += [f"the activation {value}"] * (function is None)
            return function
        return self.dialect if annotation is Dialect else value

    def _weight(self, kind: str, parameter: Parameter, config: Mapping[str, Any], scope: Scope) -> Value:
        path = parameter.name.replace("__", "/")
        switch = _SWITCHED_BY.get(path.rpartition("/")[2])
        if self.shelf is None or (switch and config.get(switch) is False):
            return None
        if kind.startswith("DepthwiseConv") and path == "depthwise_kernel" and self.dialect == "keras3":
            path = "kernel"
        weight = self.shelf.take(scope, path)
        is_needed = switch or parameter.default is Parameter.empty or kind.startswith("SeparableConv")
        if weight is None and is_needed:
            raise ValueError(f"the weightsManifest lacks its weight {path!r}")
        return weight
