"""Convolutions, pools and resizing."""
import math

from .node import operator, padded, picked, sliced, unless


def geometry(node, kernel):
    """For each axis of the image: the stride, the dilation, and the padding before and after."""
    count = len(kernel)
    unless(count <= 2, "a convolution or a pool over three axes")
    pads = node.get("pads", [0] * 2 * count)
    return node.get("strides", [1] * count), node.get("dilations", [1] * count), list(zip(pads, pads[count:]))


def shared(node, total):
    """Padding, divided between the two ends as `auto_pad` asks."""
    less = total // 2
    return (less, total - less) if node.get("auto_pad") == "SAME_UPPER" else (total - less, less)


def margins_of(node, kernel):
    strides, dilations, margins = geometry(node, kernel)
    if not node.get("auto_pad", "").startswith("SAME"):
        return margins
    return [shared(node, max(0, (-(-size // stride) - 1) * stride + (k - 1) * dilation + 1 - size))
            for size, k, stride, dilation in zip(node[0].shape[2:], kernel, strides, dilations)]


def framed(x, margins, value=None):
    """The image, and the `padding` argument. Quoin's is the same on every side, so `pad` adds any other."""
    sizes = {size for margin in margins for size in margin}
    return (x, min(sizes)) if len(sizes) == 1 else (padded(x, dict(enumerate(margins, 2)), value), 0)


@operator("Conv", "ConvInteger")
def convolve(node):
    x, weight, bias, kernel = node[0], node[1], node[2], node[1].shape[2:]
    if node.kind == "ConvInteger":
        x, bias = f"({x} as i32) - ({node[2]} as i32)", None
        weight = f"({weight} as i32)" + (f" - reshape({node[3]} as i32, [{node[3].size}, 1, 1, 1])" if node[3] else "")
    strides, dilations, _ = geometry(node, kernel)
    unless(len(set(dilations)) == 1, "a dilation that differs between the axes")
    margins, stride = margins_of(node, kernel), math.gcd(*strides)
    x, padding = framed(x, margins)
    y = (f"conv{len(kernel)}d({x}, {weight}, {f'bias={bias}, ' if bias else ''}stride={stride}, padding={padding}, "
         f"dilation={dilations[0]}, groups={node.get('group', 1)})")
    for axis, (size, k, margin, own) in enumerate(zip(node[0].shape[2:], kernel, margins, strides), 2):
        count = (size + sum(margin) - dilations[0] * (k - 1) - 1) // stride + 1
        y = picked(y, axis, count, range(0, count, own // stride)) if own > stride else y
    return y


def spaced(x, shape, gaps):
    """An image with `gap - 1` zeros between its neighbours, along each axis."""
    if set(gaps) == {1}:
        return str(x)
    apart = padded(f"reshape({x}, {[*shape[:3], 1, shape[3], 1]})", {3: (0, gaps[0] - 1), 5: (0, gaps[1] - 1)})
    ends = ", ".join(f"..{(size - 1) * gap + 1}" for size, gap in zip(shape[2:], gaps))
    return f'rearrange({apart}, "b c h i w j -> b c (h i) (w j)")[.., .., {ends}]'


@operator("ConvTranspose")
def convolve_transposed(node):
    x, weight, bias, groups = node[0], node[1], node[2], node.get("group", 1)
    strides, dilations, margins = geometry(node, weight.shape[2:])
    if x.rank == 3:
        unless(strides + dilations == [1, 1] and margins == [(0, 0)] and not bias, "a transposed convolution of a signal")
        return f"conv_transpose2d(unsqueeze({x}, 2), unsqueeze({weight}, 2)).squeeze(2)"
    stride = math.gcd(*strides)
    operands = [spaced(x, x.shape, [each // stride for each in strides]), spaced(weight, weight.shape, dilations)]
    images, weights = (node.let(f"chunk({operand}, {groups}, axis={axis})", groups) if groups > 1 else [operand]
                       for operand, axis in zip(operands, (1, 0)))
    y = f"concat([{', '.join(f'conv_transpose2d({a}, {b}, stride={stride})' for a, b in zip(images, weights))}], axis=1)"
    for k, (before, after) in enumerate(margins):
        whole = (x.shape[2 + k] - 1) * strides[k] + (weight.shape[2 + k] - 1) * dilations[k] + 1
        extended = whole + node.get("output_padding", [0, 0])[k]
        size = extended - before - after
        if node.get("auto_pad", "").startswith("SAME") or "output_shape" in node.attributes:
            size = node.get("output_shape", [each * step for each, step in zip(x.shape[2:], strides)])[k]
            before = shared(node, max(0, extended - size))[0]
        y = sliced(padded(y, {2 + k: (0, max(0, before + size - whole))}), 2 + k, before, before + size)
    return f"{y} + reshape({bias}, [{bias.size}, 1, 1])" if bias else y


@operator("MaxPool", "AveragePool", "LpPool")
def pool(node):
    x, kernel = node[0], node.get("kernel_shape")
    strides, dilations, _ = geometry(node, kernel)
    unless(node.output_count == 1, "a pool that gives the places of its maxima")
    unless(set(dilations) == {1}, "a dilated pool")
    unless(len(set(kernel)) == len(set(strides)) == 1, "a pool that is not square")
    k, stride, margins = kernel[0], strides[0], margins_of(node, kernel)

    def overhang(size, before, after):
        """With `ceil_mode`, a last window that starts inside the image may reach beyond the padding."""
        last = -(-(size + before + after - k) // stride) * stride
        return last + k - size - before - after if node.get("ceil_mode") and last < size + before else 0

    extras = [overhang(size, *margin) for size, margin in zip(x.shape[2:], margins)]

    def pooled(function, y, margins, fill=None):
        margins = [(before, after + extra) for (before, after), extra in zip(margins, extras)]
        if x.rank == 3:
            # A signal is an image of `k` equal rows.
            return f"{function}(repeat(unsqueeze({padded(y, {2: margins[0]}, fill)}, 2), {k}, 2), {k}, {stride}).squeeze(2)"
        y, padding = framed(y, margins, fill)
        return f"{function}({y}, {k}, stride={stride}, padding={padding})"

    if node.kind == "MaxPool":
        return pooled("max_pool2d", x, margins, None if x.dtype == "u8" else "-inf")
    if node.kind == "LpPool":
        power = float(node.get("p", 2))
        return f"pow({pooled('avg_pool2d', f'pow(abs({x}), {power})', margins)} * {math.prod(kernel)}.0, {1 / power})"
    counts_padding = node.get("count_include_pad")
    if not any(extras) and (counts_padding or not any(map(any, margins))):
        return pooled("avg_pool2d", x, margins)
    counted = [size + sum(margin) * bool(counts_padding) for size, margin in zip(x.shape[2:], margins)]
    share = pooled("avg_pool2d", f"ones({[1, 1, *counted]})", [(0, 0)] * 2 if counts_padding else margins)
    return f"{pooled('avg_pool2d', x, margins)} / {share}"


@operator("Resize", "Upsample")
def resize(node):
    x, mode = node[0], node.get("mode", "nearest")
    mapping = node.get("coordinate_transformation_mode", "half_pixel")
    unless(mode != "cubic" and not node.get("antialias"), "cubic or antialiased resizing")
    unless(mapping in ("half_pixel", "pytorch_half_pixel"), "resizing that does not align the centres of pixels")
    axes, scales = node.get("axes", range(x.rank)), node.setting(1 if node.kind == "Upsample" else 2)
    wanted = dict(zip(axes, [x.shape[axis] * scale for axis, scale in zip(axes, scales)] if scales else node.setting(3)))
    shape = [wanted.get(axis, size) for axis, size in enumerate(x.shape)]
    factors = [new / old for new, old in zip(shape, x.shape)]
    unless("keep_aspect_ratio_policy" not in node.attributes and all(size % 1 == 0 for size in shape),
           "resizing by a factor that gives no whole size")
    if mode == "linear":
        unless(mapping == "half_pixel" or min(shape[2:]) > 1, "resizing that does not align the centres of pixels")
        return f"resize({x}, {[int(size) for size in shape[2:]]})"
    unless(all(factor % 1 == 0 for factor in factors) and "nearest_mode" not in node.attributes,
           "nearest resizing by a factor that is not whole")
    down, across = map(int, factors[2:])
    return f"upsample2d({x}, {down})" if down == across else f"repeat(repeat({x}, {down}, 2), {across}, 3)"
