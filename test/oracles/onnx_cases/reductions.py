"""Operators that work along axes."""
import math

from .node import literal, operator, sliced, swapped, unless

REDUCTIONS = dict(
    ReduceSum="sum({x}{how})", ReduceProd="prod({x}{how})", ReduceMean="mean({x}{how})", ReduceMax="max({x}{how})",
    ReduceMin="min({x}{how})", ReduceLogSumExp="logsumexp({x}{how})", ReduceLogSum="log(sum({x}{how}))",
    ReduceL1="sum(abs({x}){how})", ReduceL2="sqrt(sum({x} ** 2.0{how}))", ReduceSumSquare="sum({x} ** 2.0{how})",
)
OF_TRUTHS = dict(ReduceMax="any({x}{how})", ReduceMin="all({x}{how})")


def keeping(node):
    return f", keepdims={literal(bool(node.get('keepdims', 1)))}"


@operator(*REDUCTIONS)
def reduce(node):
    x, axes = node[0], node.setting(1, "axes")
    over = f", axis={axes}" if axes else ", axis=[]" if node.get("noop_with_empty_axes") else ""
    return (OF_TRUTHS if x.dtype == "bool" else REDUCTIONS)[node.kind].format(x=x, how=over + keeping(node))


@operator("GlobalAveragePool", "GlobalMaxPool")
def pool_globally(node):
    return f"{'max' if 'Max' in node.kind else 'mean'}({node[0]}, axis={list(range(2, node[0].rank))})"


@operator("ArgMax", "ArgMin")
def place(node):
    x, axis = node[0], node.get("axis", 0)
    if node.get("select_last_index"):
        return f"{x.shape[axis] - 1} - {node.kind.lower()}(flip({x}, {axis}), axis={axis}{keeping(node)})"
    return f"{node.kind.lower()}({x}, axis={axis}{keeping(node)})"


@operator("Softmax", "LogSoftmax")
def softmax(node):
    x, function = node[0], "softmax" if node.kind == "Softmax" else "log_softmax"
    if node.version >= 13:
        return f"{function}({x}, axis={node.get('axis', -1)})"
    return f"reshape({function}(flatten({x}, {node.axis(1)})), {x.shape})"


@operator("Hardmax")
def hardmax(node):
    axis, last = node.axis(-1), node[0].rank - 1
    return swapped(f"one_hot(argmax({swapped(node[0], axis, last)}, axis=-1, keepdims=false))", axis, last)


@operator("CumSum", "CumProd")
def cumulate(node):
    x = node[0]
    axis, is_sum = node.setting(1) % x.rank, node.kind == "CumSum"
    turned = lambda y: f"flip({y}, {axis})" if node.get("reverse") else y
    terms = turned(x)
    if node.get("exclusive"):
        terms = sliced(f"pad({terms}, {axis}, 1, 0, value={int(not is_sum)})", axis, 0, x.shape[axis])
    if is_sum:
        return turned(f"cumsum({terms}, {axis})")
    rows = node.let(swapped(terms, 0, axis))
    return turned(swapped(f"scan(ones({rows}[0].shape, dtype={x.dtype}), |product, row| product * row, {rows})", 0, axis))


@operator("TopK")
def top_k(node):
    x, (count,), axis, last = node[0], node.setting(1), node.axis(-1), node[0].rank - 1
    if node.get("largest", 1):
        return [swapped(part, axis, last) for part in node.let(f"top_k({swapped(x, axis, last)}, {count})", 2)]
    return [sliced(f"{function}({x}, axis={axis})", axis, 0, count) for function in ("sort", "argsort")]


@operator("Unique")
def unique(node):
    x = node[0]
    unless("axis" not in node.attributes or x.rank == 1, "`unique` compares elements, not slices")
    node.statements.append(f"let (values, places): ({x.dtype}[?V], index<V>[{x.size}]) = unique(flatten({x}));")
    first = node.let("argmax(one_hot(places), axis=0, keepdims=false)")
    counts = node.let(f"scatter_add(places, ones([{x.size}], dtype=Int))")
    if node.get("sorted", 1):
        return ["values", first, "places", counts]
    order = node.let(f"argsort({first})")
    return [f"values[{order}]", f"{first}[{order}]", f"argsort({order})[places]", f"{counts}[{order}]"]


@operator("Compress")
def compress(node):
    x, keep = node.inputs
    if "axis" not in node.attributes:
        return f"filter(flatten({x})[..{keep.size}], {keep})"
    axis = node.axis(0)
    return swapped(node.let(f"filter({swapped(x, 0, axis)}[..{keep.size}], {keep})"), 0, axis)


@operator("NonZero")
def nonzero(node):
    x = node[0]
    places = node.let(f"filter(arange({x.size}), flatten({x}) as bool) as Int")
    return f"stack([{', '.join(f'{places} / {math.prod(x.shape[k + 1:])} % {size}' for k, size in enumerate(x.shape))}])"
