"""One node of an ONNX graph, as the functions that write it in Quoin see it."""
import dataclasses
import math

import numpy as np

ELEMENT_TYPES = dict(bool="bool", uint8="u8", int16="i16", int32="i32", int64="i64", float16="f16", bfloat16="bf16",
                     float32="f32", float64="f64")

#: For each operator, a function from a node to the Quoin expression of its output, or to a list for several outputs.
translations = {}


class NotApplicable(Exception):
    """Raised while a case is translated, and so before anything has run."""


def unless(is_expressible, reason):
    if not is_expressible:
        raise NotApplicable(reason)


def operator(*names):
    def register(translate):
        translations.update(dict.fromkeys(names, translate))
        return translate

    return register


def element_type(value):
    unless(isinstance(value, (np.ndarray, np.generic)), "a sequence or an optional value")
    unless(value.dtype.name in ELEMENT_TYPES, "an element type that Quoin lacks")
    return ELEMENT_TYPES[value.dtype.name]


def literal(value):
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(map(literal, value))}]"
    return f"({value})" if value < 0 else str(value).lower()


@dataclasses.dataclass
class Operand:
    name: str
    value: np.ndarray

    def __str__(self):
        return self.name

    dtype = property(lambda self: element_type(self.value))
    shape = property(lambda self: list(self.value.shape))
    rank = property(lambda self: self.value.ndim)
    size = property(lambda self: math.prod(self.shape))
    type = property(lambda self: self.dtype + (literal(self.shape) if self.rank else ""))


class Node:
    def __init__(self, kind, version, attributes, inputs, output_count, statements):
        self.kind, self.version, self.attributes = kind, version, attributes
        self.inputs, self.output_count, self.statements = inputs, output_count, statements

    def __getitem__(self, position):
        """An input, or None if it is left out."""
        return self.inputs[position] if position < len(self.inputs) else None

    def get(self, name, default=None):
        return self.attributes.get(name, default)

    def setting(self, position, name=None, default=None):
        """An input such as a shape or an axis, which Quoin takes when it compiles. Once it was the attribute `name`."""
        return self[position].value.tolist() if self[position] else self.get(name, default)

    def axis(self, default):
        return self.get("axis", default) % self[0].rank

    def let(self, expression, names=None):
        """Names a value, or with a number of `names` the parts of a tuple."""
        name = f"t{len(self.statements)}"
        parts = [f"{name}_{k}" for k in range(names or 0)]
        self.statements.append(f"let {'(' + ', '.join(parts) + ')' if parts else name} = {expression};")
        return parts or name


def swapped(x, a, b):
    return str(x) if a == b else f"transpose({x}, {a}, {b})"


def sliced(x, axis, start, end):
    return f"({x})[{'.., ' * axis}{start}..{end}]"


def picked(x, axis, size, places):
    """The entries at a list of places along one axis."""
    return swapped(f"({swapped(x, 0, axis)})[{literal(list(places))} as index<{size}>]", 0, axis)


def padded(x, margins, value=None):
    """`margins` maps an axis to the numbers of entries before and after."""
    for axis, (before, after) in margins.items():
        if before or after:
            x = f"pad({x}, {axis}, {before}, {after}{f', value={value}' if value else ''})"
    return str(x)


def as_index(ids, size):
    """Negative ones count from the end."""
    return f"(select({ids} < 0, {ids} + {size}, {ids}) as index<{size}>)"
