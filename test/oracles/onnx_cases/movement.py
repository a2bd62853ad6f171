"""Operators that move elements."""
import math

import numpy as np

from .node import as_index, operator, padded, picked, sliced, swapped


@operator("Reshape")
def reshape(node):
    x = node[0]
    shape = [x.shape[k] if size == 0 and not node.get("allowzero") else size for k, size in enumerate(node.setting(1))]
    return f"reshape({x}, {[x.size // -math.prod(shape) if size == -1 else size for size in shape]})"


@operator("Flatten")
def flatten(node):
    x, axis = node[0], node.get("axis", 1)
    rows = f"flatten({x}, from={axis})" if axis < x.rank else f"unsqueeze({x}, -1)"
    return f"reshape({rows}, {[math.prod(x.shape[:axis]), math.prod(x.shape[axis:])]})"


@operator("Squeeze")
def squeeze(node):
    x = node[0]
    axes = np.ravel(node.setting(1, "axes", [k for k, size in enumerate(x.shape) if size == 1])).astype(int)
    return str(x) + "".join(f".squeeze({axis})" for axis in sorted(axes % max(x.rank, 1), reverse=True))


@operator("Unsqueeze")
def unsqueeze(node):
    axes = np.ravel(node.setting(1, "axes"))
    return str(node[0]) + "".join(f".unsqueeze({axis})" for axis in sorted(axes % (node[0].rank + len(axes))))


@operator("Transpose")
def transpose(node):
    return f"permute({node[0]}, {node.get('perm', list(reversed(range(node[0].rank))))})"


@operator("Concat")
def concat(node):
    return f"concat([{', '.join(map(str, node.inputs))}], axis={node.get('axis')})"


@operator("Split")
def split(node):
    x, axis, count = node[0], node.axis(0), node.output_count
    size, lengths = x.shape[axis], node.setting(1, "split")
    if lengths is None and size % count == 0:
        return node.let(f"chunk({x}, {count}, axis={axis})", count)
    ends = np.minimum(np.cumsum(lengths or [-(-size // count)] * count), size)
    return [sliced(x, axis, start, end) for start, end in zip([0, *ends], ends)]


@operator("Slice")
def slice_(node):
    starts, ends = node.setting(1, "starts"), node.setting(2, "ends")
    axes, steps = node.setting(3, "axes", range(len(starts))), node.setting(4, default=[1] * len(starts))
    y = str(node[0])
    for axis, *bounds in zip(axes, starts, ends, steps):
        axis, size = axis % node[0].rank, node[0].shape[axis]
        places = range(size)[slice(*bounds)]
        if abs(places.step) > 1 and places:
            y = picked(y, axis, size, places)
        else:
            first = min(places, default=0)
            y = sliced(y, axis, first, first + len(places))
            y = f"flip({y}, {axis})" if places.step < 0 else y
    return y


@operator("Expand")
def expand(node):
    return f"broadcast_to({node[0]}, {list(np.broadcast_shapes(node[0].shape, node.setting(1)))})"


@operator("Tile")
def tile(node):
    y, shape = str(node[0]), node[0].shape
    for axis, count in enumerate(node.setting(1)):
        shape[axis] *= count
        y = f"reshape(repeat(unsqueeze({y}, {axis}), {count}, {axis}), {shape})"
    return y


@operator("Pad")
def pad(node):
    x, sizes, mode = node[0], node.setting(1, "pads"), node.get("mode", "constant")
    axes = [axis % x.rank for axis in node.setting(3, default=range(x.rank))]
    margins = dict(zip(axes, zip(sizes, sizes[len(axes):])))
    if mode == "constant":
        return padded(x, margins, f"reshape({node[2]}, [])" if node[2] else node.get("value"))
    y = str(x)
    for axis, margin in margins.items():
        if any(margin):
            y = picked(y, axis, x.shape[axis], np.pad(np.arange(x.shape[axis]), margin, mode).tolist())
    return y


@operator("CenterCropPad")
def centre(node):
    x = node[0]
    y = str(x)
    for axis, size in zip(node.get("axes", range(x.rank)), node.setting(1)):
        axis, spare = axis % x.rank, x.shape[axis] - size
        y = sliced(y, axis, spare // 2, spare // 2 + size) if spare > 0 else padded(y, {axis: (-spare // 2, -(spare // 2))})
    return y


@operator("Trilu")
def triangle(node):
    return f"{'triu' if node.get('upper', 1) else 'tril'}({node[0]}{f', offset={node[1]}' if node[1] else ''})"


@operator("DepthToSpace")
def depth_to_space(node):
    channels, size = "(i j c)" if node.get("mode", "DCR") == "DCR" else "(c i j)", node.get("blocksize")
    return f'rearrange({node[0]}, "b {channels} h w -> b c (h i) (w j)", i={size}, j={size})'


@operator("SpaceToDepth")
def space_to_depth(node):
    size = node.get("blocksize")
    return f'rearrange({node[0]}, "b c (h i) (w j) -> b (i j c) h w", i={size}, j={size})'


def moved(x, rank, sources, targets):
    return f"permute({x}, {[size - 1 for size in np.moveaxis(np.empty(range(1, rank + 1)), sources, targets).shape]})"


@operator("Gather")
def gather(node):
    (x, ids), axis = node.inputs, node.axis(0)
    rows = f"{moved(x, x.rank, axis, 0)}[{as_index(ids, x.shape[axis])}]"
    return moved(rows, x.rank + ids.rank - 1, range(ids.rank), range(axis, axis + ids.rank))


@operator("GatherElements")
def gather_elements(node):
    (x, ids), axis = node.inputs, node.axis(0)
    within = ", ".join(".." if k == axis else f"..{size}" for k, size in enumerate(ids.shape))
    return f"take_along({x}[{within}], {as_index(ids, x.shape[axis])}, {axis})"


@operator("OneHot")
def one_hot(node):
    ids, depth, values = node[0], int(node.setting(1)), node[2]
    hot = moved(f"one_hot({as_index(node.let(f'{ids} as Int'), depth)})", ids.rank + 1, -1, node.get("axis", -1))
    return f"select({hot} == 1.0, {values}[1], {values}[0])"


@operator("GatherND")
def gather_points(node):
    (x, ids), batched = node.inputs, node.get("batch_dims", 0)
    loops = [f"i{k}" for k in range(ids.rank - 1)]
    coordinates = [f"{ids}[{', '.join(loops)}, {k}]" for k in range(ids.shape[-1])]
    return f"tabulate({ids.shape[:-1]}, |{', '.join(loops)}| {x}.at({', '.join(loops[:batched] + coordinates)}))"


COMBINATIONS = dict(none="{1}", add="{0} + {1}", mul="{0} * {1}", max="maximum({0}, {1})", min="minimum({0}, {1})")


def scattered(node, counts, coordinates, update):
    """Assigns to a copy of the first input, in loops whose variables are `i0`, `i1` and so on."""
    target = f"y[{', '.join(coordinates)}]"
    step = f"{target} = {COMBINATIONS[node.get('reduction', 'none')].format(target, update)};"
    loops = "".join(f"for i{k} in 0..{count} {{ " for k, count in enumerate(counts))
    return f"{{ let mut y = {node[0]}; {loops}{step}{' }' * len(counts)} y }}"


@operator("ScatterElements", "Scatter")
def scatter_elements(node):
    (x, ids, updates), axis = node.inputs, node.axis(0)
    loops = [f"i{k}" for k in range(x.rank)]
    at = f"[{', '.join(loops)}]"
    return scattered(node, ids.shape, [*loops[:axis], as_index(f"{ids}{at}", x.shape[axis]), *loops[axis + 1:]], f"{updates}{at}")


@operator("ScatterND")
def scatter_points(node):
    x, ids, updates = node.inputs
    if node.get("reduction") == "add" and ids.shape[1:] == [1]:
        return f"{x} + scatter_add({as_index(f'squeeze({ids}, 1)', x.shape[0])}, {updates})"
    at = ", ".join(f"i{k}" for k in range(ids.rank - 1))
    return scattered(node, ids.shape[:-1], [as_index(f"{ids}[{at}, {k}]", x.shape[k]) for k in range(ids.shape[-1])],
                     f"{updates}[{at}]")


@operator("TensorScatter")
def write_to_cache(node):
    (cache, update, starts), axis = node.inputs, node.axis(-2)
    loops = [f"i{k}" for k in range(axis + 1)]
    place = f"(({starts}[i0] + i{axis}) % {cache.shape[axis]}) as index<{cache.shape[axis]}>"
    return scattered(node, update.shape[:axis + 1], [*loops[:-1], place], f"{update}[{', '.join(loops)}]")


@operator("ReverseSequence")
def reverse_sequences(node):
    (x, lengths), axis = node.inputs, node.get("time_axis", 0)
    steps, ends = node.let(f"unsqueeze(arange({x.shape[axis]}) as Int, 1)"), node.let(f"unsqueeze({lengths}, 0)")
    places = swapped(f"select({steps} < {ends}, {ends} - 1 - {steps}, {steps})", 0, axis)
    return f"take_along({x}, {places} as index<{x.shape[axis]}>, {axis})"
