"""Convolutions, pools, resizing and norms."""

import functools
import math

import numpy as np
import torch
import torch.nn.functional as F

from .case import FLOATS, NUMBERS, ONE_TYPE, after_infinity, cases_of, split


def whole_channels(label, wild):
    """In a transposed convolution, and so in a gradient, a weight that is not finite also meets the zeros around the image."""
    is_reached = " in w " in label and wild.dim() > 2 and wild.numel() > 0
    return wild.transpose(0, 1).flatten(1).any(1).reshape(-1, *[1] * (wild.dim() - 2)).expand_as(wild) if is_reached else wild & False


def case(signature, body, reference, types=FLOATS, **options):
    place = [parameter.split(":")[0] for parameter in split(signature)].index("w")

    def with_whole_kernels(*arguments):
        """Even a weight that meets no element of a small image meets those zeros."""
        w = arguments[place]
        return reference(*arguments[:place], w + 0 * w.sum(tuple(range(2, w.dim())), True), *arguments[place + 1:])

    cases_of("convolutions")(signature, body, reference, types, rival=with_whole_kernels, unsettled=whole_channels, **options)


def steps(size, kernel, stride=1, padding=0, dilation=1):
    return f"({size} + 2 * {padding} - {dilation} * ({kernel} - 1) - 1) / {stride} + 1"


def room(size, kernel, stride=1, padding=0, dilation=1):
    return f"{kernel} >= 1, {dilation} * ({kernel} - 1) + 1 <= {size} + 2 * {padding}"


def convolve(function, x, weight, bias=None, stride=1, padding=0, dilation=1, groups=1):
    """The padding is written out, since PyTorch refuses an empty image, and leaves out its products with NaN."""
    x = F.pad(x.double(), [padding] * 2 * (x.dim() - 2))
    if weight.numel() > 0:
        return function(x, weight.double(), bias if bias is None else bias.double(), stride, 0, dilation, groups)
    # PyTorch refuses no channels too. A sum of no terms is 0.
    plane = function(torch.zeros(len(x), 1, *x.shape[2:]), torch.zeros(1, 1, *weight.shape[2:]), None, stride, 0, dilation)
    return plane + (torch.zeros(len(weight)) if bias is None else bias).reshape(-1, *[1] * (x.dim() - 2))


def convolve_transposed(x, weight, bias=None, stride=1, padding=0):
    if weight.numel() > 0:
        return F.conv_transpose2d(x.double(), weight.double(), bias if bias is None else bias.double(), stride, padding)
    plane = F.conv_transpose2d(torch.zeros(len(x), 1, *x.shape[2:]), torch.zeros(1, 1, *weight.shape[2:]), None, stride, padding)
    return plane + (torch.zeros(weight.shape[1]) if bias is None else bias)[:, None, None]


kernels = dict(Kh=(1, 2, 3), Kw=(1, 2, 3, 5), B=(1, 2, 3))
settings = kernels | dict(s=(1, 2, 3), d=(1, 2), g=(1, 2, 3), C=(1, 2, 3, 6), O=(1, 2, 3, 6, 18))
SETTINGS, NAMED = "s: Nat, p: Nat, d: Nat, g: Nat", "bias=b, stride=s, padding=p, dilation=d, groups=g"
VALID = "s >= 1, d >= 1, g >= 1, C % g == 0, O % g == 0"

case(f"x: T[B, C, W], w: T[O, C, Kw] -> Wide[B, O, {steps('W', 'Kw')}] where {room('W', 'Kw')}", "conv1d(x, w)",
     lambda *xs: convolve(F.conv1d, *xs), ("f32", "i32", "i64"), choices=kernels)
case(f"x: T[B, C, W], {SETTINGS}, w: T[O, C / g, Kw], b: T[O] -> Wide[B, O, {steps('W', 'Kw', *'spd')}] "
     f"where {VALID}, {room('W', 'Kw', *'spd')}", f"conv1d(x, w, {NAMED})",
     lambda x, s, p, d, g, w, b: convolve(F.conv1d, x, w, b, s, p, d, g), ONE_TYPE, choices=settings)
case(f"x: T[B, C, H, W], w: T[O, C, Kh, Kw] -> Wide[B, O, {steps('H', 'Kh')}, {steps('W', 'Kw')}] "
     f"where {room('H', 'Kh')}, {room('W', 'Kw')}", "conv2d(x, w)", lambda *xs: convolve(F.conv2d, *xs), choices=kernels)
case("x: T[B, C, H, W], w: T[O, C, 3, 3], b: T[O] -> Wide[B, O, H, W] where H >= 1, W >= 1", "conv2d(x, w, b, padding=1)",
     lambda *xs: convolve(F.conv2d, *xs, padding=1), ONE_TYPE)
case(f"x: T[B, C, H, W], {SETTINGS}, w: T[O, C / g, Kh, Kw], b: T[O] "
     f"-> Wide[B, O, {steps('H', 'Kh', *'spd')}, {steps('W', 'Kw', *'spd')}] "
     f"where {VALID}, {room('H', 'Kh', *'spd')}, {room('W', 'Kw', *'spd')}", f"conv2d(x, w, {NAMED})",
     lambda x, s, p, d, g, w, b: convolve(F.conv2d, x, w, b, s, p, d, g), ("f32", "i32"), choices=settings)
case("x: T[B, C, H, W], w: T[C, O, Kh, Kw] -> Wide[B, O, H + Kh - 1, W + Kw - 1] where H >= 1, W >= 1, Kh >= 1, Kw >= 1",
     "conv_transpose2d(x, w)", convolve_transposed, choices=kernels)
case("x: T[B, C, H, W], w: T[C, O, Kh, Kw], b: T[O], s: Nat, p: Nat "
     "-> Wide[B, O, (H - 1) * s + Kh - 2 * p, (W - 1) * s + Kw - 2 * p] "
     "where H >= 1, W >= 1, Kh >= 1, Kw >= 1, s >= 1, (H - 1) * s + Kh > 2 * p, (W - 1) * s + Kw > 2 * p",
     "conv_transpose2d(x, w, bias=b, stride=s, padding=p)", convolve_transposed, ("f32", "i32"), choices=kernels)

case = cases_of("pools")
IMAGES = "x: T[B, C, H, W]"


def by_planes(function):
    """PyTorch takes no images, but refuses no channels."""
    return lambda x, *settings: function(x.flatten(0, 1)[:, None], *settings)[:, 0].unflatten(0, x.shape[:2])


def max_pool(x, k, stride=None, padding=0):
    """Where an image holds minus infinity, Quoin's padding ties with it, and can take the derivative."""
    if (x == -math.inf).any():
        return F.max_pool2d(F.pad(x, [padding] * 4, value=-math.inf), k, stride)
    return F.max_pool2d(x, k, stride, padding)


for name, result, types, pool in (
    ("max_pool2d", "Wide", NUMBERS, by_planes(max_pool)),
    ("avg_pool2d", "Real", NUMBERS, by_planes(lambda x, *settings: F.avg_pool2d(x.double(), *settings))),
):
    case(f"{IMAGES} -> {result}[B, C, H / 2, W / 2] where H >= 2, W >= 2", f"{name}(x, 2)",
         lambda x, pool=pool: pool(x, 2), types)
    case(f"{IMAGES} -> {result}[B, C, (H + 1) / 2, (W + 1) / 2] where H >= 1, W >= 1", f"{name}(x, 3, stride=2, padding=1)",
         lambda x, pool=pool: pool(x, 3, 2, 1), types)
    case(f"{IMAGES}, k: Nat, s: Nat, p: Nat -> {result}[B, C, {steps('H', *'ksp')}, {steps('W', *'ksp')}] "
         f"where s >= 1, 2 * p <= k, H >= 1, W >= 1, {room('H', *'ksp')}, {room('W', *'ksp')}", f"{name}(x, k, s, p)", pool,
         ONE_TYPE, choices=dict(k=(1, 2, 3, 4), p=(0, 1, 2)))
case(f"{IMAGES} -> T[B, C, 2 * H, 2 * W] where H >= 1, W >= 1", "upsample2d(x, 2)",
     by_planes(lambda x: F.interpolate(x.double(), scale_factor=2)), NUMBERS)
case("x: T[B, H, W], n: Nat -> T[B, H * n, W * n]", "upsample2d(x, n)",
     lambda x, n: x.repeat_interleave(n, 1).repeat_interleave(n, 2), ONE_TYPE)
targets = (1, 2, 3, 5, 8, 17, 30)
case(f"{IMAGES}, M: Nat, N: Nat -> Wide[B, C, M, N] where H >= 1, W >= 1", "resize(x, [M, N])",
     by_planes(lambda x, *shape: F.interpolate(x, shape, mode="bilinear")), choices=dict(M=targets, N=targets),
     unsettled=after_infinity)

case = functools.partial(cases_of("norms"), unsettled=after_infinity)
positive = dict(v=lambda v: np.abs(v) + 0.1)
# The gradient of a norm of two or three values cancels to almost nothing, and is mostly rounding in any `f32` code.
widths = dict(D=(5, 8, 17, 33, 131))
batches = dict(B=(5, 8, 17))


def layer_norm(x, weight, bias, eps=1e-5):
    return F.layer_norm(x, weight.shape, weight, bias, eps)


def batch_norm(x, weight, bias, eps=1e-5):
    return F.batch_norm(x, None, None, weight, bias, True, eps=eps) if x.numel() else x


def batch_norm_train(x, mean, variance, weight, bias, momentum=0.1, eps=1e-5):
    """PyTorch moves the statistics in place, so only their old values have a gradient, which is added here."""
    moved = [statistic.detach().clone() for statistic in (mean, variance)]
    y = F.batch_norm(x, *moved, weight, bias, True, momentum, eps) if x.numel() else x
    kept = [(old - old.detach()) * (1 - momentum) for old in (mean, variance)]
    return y, *(WithValue.apply(slope, value) for slope, value in zip(kept, moved))


class WithValue(torch.autograd.Function):
    forward = staticmethod(lambda _, slope, value: value.clone())
    backward = staticmethod(lambda _, cotangent: (cotangent, None))


def batch_norm_with(x, weight, bias, mean, variance, eps=1e-5):
    return F.batch_norm(x, mean.detach(), variance.detach(), weight, bias, False, eps=eps) if x.numel() else x


case("x: T[B, D], w: T[D], b: T[D] -> Wide[B, D]", "layer_norm(x, w, b)", layer_norm, choices=widths)
case("x: T[A, B, D], w: T[D], b: T[D] -> Wide[A, B, D]", "layer_norm(x, w, b, eps=0.1)", lambda *xs: layer_norm(*xs, 0.1), ONE_TYPE)
case("x: T[B, D], w: T[D] -> Wide[B, D]", "rms_norm(x, w)", lambda x, w: F.rms_norm(x, w.shape, w, 1e-6), choices=widths)
case("x: T[A, B, D], w: T[D] -> Wide[A, B, D]", "rms_norm(x, w, eps=0.1)", lambda x, w: F.rms_norm(x, w.shape, w, 0.1), ONE_TYPE)
case("x: T[B, C], w: T[C], b: T[C] -> Wide[B, C] where B >= 2", "batch_norm(x, w, b)", batch_norm, choices=batches)
case(f"{IMAGES}, w: T[C], b: T[C] -> Wide[B, C, H, W] where B * H * W >= 2", "batch_norm(x, w, b, eps=0.1)",
     lambda *xs: batch_norm(*xs, 0.1), ONE_TYPE)
STATISTICS = "m: T[C], v: T[C], w: T[C], b: T[C]"
case(f"x: T[B, C], {STATISTICS} -> Wide[B, C], Wide[C], Wide[C] where B >= 2", "batch_norm_train(x, m, v, w, b)",
     batch_norm_train, choices=batches, domains=positive)
case(f"x: T[B, C, L], {STATISTICS} -> Wide[B, C, L], Wide[C], Wide[C] where B * L >= 2",
     "batch_norm_train(x, m, v, w, b, momentum=0.3, eps=0.1)", lambda *xs: batch_norm_train(*xs, 0.3, 0.1), ONE_TYPE,
     domains=positive)
FIXED = "stop_gradient(m), stop_gradient(v)"
case("x: T[B, C], w: T[C], b: T[C], m: T[C], v: T[C] -> Wide[B, C]", f"batch_norm_with(x, {FIXED}, w, b)", batch_norm_with,
     domains=positive)
case(f"{IMAGES}, w: T[C], b: T[C], m: T[C], v: T[C] -> Wide[B, C, H, W]", f"batch_norm_with(x, {FIXED}, w, b, eps=0.1)",
     lambda *xs: batch_norm_with(*xs, 0.1), ONE_TYPE, domains=positive)
