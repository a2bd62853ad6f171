"""Reductions, softmax, running sums and ordering."""
import math

import numpy as np
import torch
import torch.nn.functional as F

from .case import ELEMENTS, FLOATS, NUMBERS, ONE_TYPE, after_infinity, cases_of

case = cases_of("reductions")


def real(x):
    return x if x.is_floating_point() else x.double()


def by_rows(reduce):
    """For a function that takes one axis: the axes become the last one."""

    def reference(x, axes, keepdim):
        rows = x.movedim(axes, tuple(range(-len(axes), 0))).flatten(-len(axes))
        return reduce(rows).reshape(x.sum(axes, keepdim).shape)

    return reference


def extreme(reduce, end):
    """Each row as a whole tensor, since `amax` has no derivative at NaN. PyTorch refuses an empty one."""

    def reference(rows):
        if rows.numel() > 0:
            return torch.stack([reduce(row) for row in rows.reshape(-1, rows.shape[-1])])
        ends = (-math.inf, math.inf) if rows.is_floating_point() else (torch.iinfo(rows.dtype).min, torch.iinfo(rows.dtype).max)
        return torch.full(rows.shape[:-1], ends[end], dtype=rows.dtype)

    return by_rows(reference)


# Products of many of these neither overflow nor vanish.
near_one = dict(x=lambda x: np.sign(x) * (0.8 + np.abs(x) / 6) if x.dtype.kind == "f" else x)
# Over an axis that is known to be 1 there is no product, and so not PyTorch's gradient of NaN / NaN.
several = dict.fromkeys("AB", (2, 3, 4, 7, 8, 17, 33, 131))

for name, result, reduce, types, options in (
    ("sum", "Total", torch.sum, ELEMENTS, {}),
    ("prod", "Total", by_rows(lambda rows: rows.prod(-1)), NUMBERS, dict(domains=near_one, choices=several)),
    ("mean", "Real", lambda x, *how: real(x).mean(*how), NUMBERS, {}),
    ("max", "Wide", extreme(torch.max, 0), NUMBERS, {}),
    ("min", "Wide", extreme(torch.min, 1), NUMBERS, {}),
    ("variance", "Real", lambda x, axes, keep: real(x).var(axes, correction=0, keepdim=keep), NUMBERS,
     dict(unsettled=after_infinity)),
    ("logsumexp", "Real", lambda x, *how: real(x).logsumexp(*how), NUMBERS, {}),
    ("any", "bool", torch.any, ("bool",), {}),
    ("all", "bool", torch.all, ("bool",), {}),
):
    for shape, reduced, arguments, axes, keep, some in (
        ("[A, B]", "", "", (0, 1), False, types[:1]),
        ("[A, B]", "[A, 1]", ", axis=-1", (1,), True, types),
        ("[A, B]", "[B]", ", axis=0, keepdims=false", (0,), False, types),
        ("[A, B, C]", "[1, B, 1]", ", axis=[0, 2]", (0, 2), True, types[:1]),
    ):
        case(f"x: T{shape} -> {result}{reduced}", f"{name}(x{arguments})",
             lambda x, reduce=reduce, axes=axes, keep=keep: reduce(x, axes, keep), some, **options)

case("x: T[A, B] -> Wide[1, 1]", "sum(x, keepdims=true)", lambda x: x.sum((0, 1), True), ONE_TYPE)
case("x: T[A, B, C] -> Total[A, C]", "sum_axis(x, 1)", lambda x: x.sum(1), NUMBERS)
for name in ("argmax", "argmin"):
    place = getattr(torch, name)
    case("x: T[A, B] -> index<A * B> where A >= 1, B >= 1", f"{name}(x)", place, NUMBERS, accuracy="exact")
    case("x: T[A, B] -> index<B>[A, 1] where B >= 1", f"{name}(x, axis=1)", lambda x, place=place: place(x, 1, True),
         NUMBERS, accuracy="exact")
    case("x: T[A, B] -> index<A>[B] where A >= 1", f"{name}(x, axis=0, keepdims=false)",
         lambda x, place=place: place(x, 0), NUMBERS, accuracy="exact")
for name in ("softmax", "log_softmax"):
    normalise = getattr(F, name)
    case("x: T[A, B] -> Wide[A, B]", f"{name}(x)", lambda x, normalise=normalise: normalise(x, -1))
    case("x: T[A, B, C] -> Wide[A, B, C]", f"{name}(x, axis=1)", lambda x, normalise=normalise: normalise(x, 1), ONE_TYPE)
far = dict(x=lambda x: x * 3 + 1000)
case("x: T[A, B] -> Wide[A, B]", "softmax(x, axis=0)", lambda x: x.softmax(0), ONE_TYPE, domains=far)
case("x: T[N] -> Wide", "variance(x)", lambda x: x.var(correction=0), ONE_TYPE, domains=dict(x=lambda x: x + 30),
     unsettled=after_infinity)

case = cases_of("order")


def ordered(x, axis=-1, descending=False):
    return torch.sort(x, dim=axis, descending=descending, stable=True)


def top(x, count):
    """Among equals PyTorch's own `topk` picks any, and Quoin the earliest."""
    values, places = ordered(x, descending=True)
    torch.testing.assert_close(values[..., :count], x.topk(count).values, rtol=0, atol=0, equal_nan=True)
    return values[..., :count], places[..., :count]


def distinct(x):
    """PyTorch's `unique` leaves the values out of order when one is NaN. Each NaN differs from all others."""
    is_nan = x != x
    values, places = x[~is_nan].unique(return_inverse=True)
    ranks = torch.zeros(len(x), dtype=torch.int64)
    ranks[~is_nan], ranks[is_nan] = places, len(values) + torch.arange(int(is_nan.sum()))
    return torch.cat([values, x[is_nan]]), ranks


for axis in (0, -1):
    case("x: T[A, B] -> Total[A, B]", f"cumsum(x, {axis})", lambda x, axis=axis: x.cumsum(axis), ELEMENTS)
case("x: T[A, B] -> Wide[A, B]", "sort(x)", lambda x: ordered(x).values, NUMBERS, accuracy="exact")
case("x: T[A, B] -> Wide[A, B]", "sort(x, axis=0, descending=true)", lambda x: ordered(x, 0, True).values, NUMBERS,
     accuracy="exact")
case("x: T[A, B] -> index<B>[A, B]", "argsort(x)", lambda x: ordered(x).indices, ELEMENTS, accuracy="exact")
case("x: T[A, B], falling: bool -> index<A>[A, B]", "argsort(x, axis=0, descending=falling)",
     lambda x, falling: ordered(x, 0, bool(falling)).indices, NUMBERS, accuracy="exact")
case("x: T[A, C], K: Nat -> T[A, K], index<C>[A, K] where K <= C", "top_k(x, K)", top, NUMBERS, accuracy="exact",
     choices=dict(K=(0, 1, 2, 3, 5, 16, 17, 60)))
case("x: T[C] -> T[3], index<C>[3] where C >= 3", "top_k(x, 3)", lambda x: top(x, 3), NUMBERS, accuracy="exact")
case("x: T[A, C] -> T[A, 2], index<C>[A, 2] where C >= 2", "vmap(|row| top_k(row, 2))(x)", lambda x: top(x, 2), ONE_TYPE,
     domains=dict(x=np.sort), choices=dict(C=(2, 20, 21, 131)))
case("x: T[A, B, C] -> T[A, B * C], index<B * C>[A, B * C], T[A, 1] where B >= 1, C >= 1",
     "let rows = flatten(x, 1); (cumsum(rows, 1), argsort(rows), top_k(rows, 1).0)",
     lambda x: (x.flatten(1).cumsum(1), ordered(x.flatten(1)).indices, top(x.flatten(1), 1)[0]), ONE_TYPE)
case("x: T[A, B], ids: index<B>[A, K] -> T[A, K]", "take_along(x, ids, 1)", lambda x, ids: x.gather(1, ids), ELEMENTS)
case("x: T[A, B], ids: index<A>[K, 1] -> T[K, B]", "take_along(x, ids, 0)",
     lambda x, ids: x.gather(0, ids.expand(-1, x.shape[1])), ONE_TYPE)
case("x: T[N, B], keep: bool[N] -> T[?, B]", "filter(x, keep)", lambda x, keep: x[keep], ELEMENTS, gradient=False)
case("x: T[N], keep: bool[N] -> Wide", "sum(sin(filter(x, keep)))", lambda x, keep: x[keep].sin().sum(), FLOATS)
case("x: T[N] -> T[?], Int[N]", "let (values, places) = unique(x); (values, places as Int)", distinct, NUMBERS,
     accuracy="exact", gradient=False)
