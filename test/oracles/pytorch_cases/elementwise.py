"""Tensors made from nothing, functions of each element, activations and operators."""
import operator

import numpy as np
import torch
import torch.nn.functional as F

from .case import ELEMENTS, FLOATS, INTEGERS, NUMBERS, ONE_TYPE, SIGNED, cases_of

case = cases_of("creation")
lengths = dict(N=(0, 1, 2, 3, 8, 17, 50))

case("x: T[A, B] -> f32[A, B], f32[B]", "(zeros(shape=[A, B]), ones(shape=[B]))",
     lambda x: (torch.zeros(x.shape), torch.ones(x.shape[1])), ONE_TYPE)
case("x: T[A, B] -> T[A, B], T[B, A]", "(zeros([A, B], dtype=T), ones([B, A], dtype=T))",
     lambda x: (torch.zeros(x.shape), torch.ones(x.T.shape)), NUMBERS)
case("x: T[A, B] -> T[A, B]", "zeros_like(x)", torch.zeros_like, ELEMENTS)
case("value: T, N: Nat -> T[N, 3]", "full([N, 3], value)", lambda value, n: value.expand(n, 3), ELEMENTS, choices=lengths)
case("N: Nat -> T[N]", "full(shape=[N], value=7, dtype=T)", lambda n: torch.full([n], 7), NUMBERS, choices=lengths)
case("N: Nat -> f32[N, N], index<N>[N]", "(eye(N), arange(N))", lambda n: (torch.eye(n), torch.arange(n)), ONE_TYPE,
     choices=lengths)
case("a: T, b: T, N: Nat -> Wide[N]", "linspace(a, b, N)", lambda a, b, n: torch.linspace(a.item(), b.item(), n),
     choices=lengths, gradient=False)
case("C: Nat, ids: index<C>[A, B] -> f32[A, B, C]", "one_hot(ids)",
     lambda c, ids: F.one_hot(ids, c + 1)[..., :c], ONE_TYPE, choices=dict(C=(0, 1, 2, 5, 17)))

case = cases_of("elementwise")
EACH = "x: T[N] -> Wide[N]"

for name in "exp expm1 sin cos tan tanh erf sigmoid floor ceil round".split():
    case(EACH, f"{name}(x)", getattr(torch, name), accuracy="exact")
for name in "log log1p sqrt rsqrt".split():
    case(EACH, f"{name}(x)", getattr(torch, name), accuracy="exact", domains=dict(x=np.abs))
for name in "abs sign relu".split():
    case(EACH, f"{name}(x)", getattr(torch, name), NUMBERS, accuracy="exact")
case("x: T[N] -> bool[N]", "is_nan(x)", torch.isnan, accuracy="exact")
case(EACH, "leaky_relu(x)", F.leaky_relu, accuracy="exact")
case(EACH, "leaky_relu(x, slope=0.3)", lambda x: F.leaky_relu(x, 0.3), accuracy="exact")
case(EACH, "gelu(x)", F.gelu, accuracy="each")
case(EACH, "gelu_tanh(x)", lambda x: F.gelu(x, approximate="tanh"), accuracy="each")
case(EACH, "silu(x)", F.silu, accuracy="exact")
# By default PyTorch gives `x` itself above 20, which is right only to the digits of `f32`.
case(EACH, "softplus(x)", lambda x: F.softplus(x, threshold=40), accuracy="exact")

PAIR = "a: T[N], b: T[N] -> Wide[N]"
case(PAIR, "pow(a, b)", torch.pow, accuracy="exact", domains=dict(a=np.abs), rounds=True)
case(PAIR, "pow(a, b)", torch.pow, INTEGERS, accuracy="exact", domains=dict(b=lambda b: b % 7))
for exponent in (0.0, 1.0, 2.0, 3.0, -1.0, -2.0, 1.5):
    case(EACH, f"pow(x, {exponent})", lambda x, exponent=exponent: x ** torch.tensor(exponent), ONE_TYPE, accuracy="exact")
# These two are roots in PyTorch as well, which differs from `pow` at -0 and at minus infinity.
case(EACH, "pow(x, 0.5)", torch.sqrt, ONE_TYPE, accuracy="exact")
case(EACH, "pow(x, -0.5)", torch.rsqrt, ONE_TYPE, accuracy="exact")
case(EACH, "pow(2.0, x)", lambda x: 2.0**x, accuracy="exact")
for name in ("minimum", "maximum"):
    case(PAIR, f"{name}(a, b)", getattr(torch, name), NUMBERS, accuracy="exact")
    case("a: T[A, 1], b: T[B] -> Wide[A, B]", f"{name}(a, b)", getattr(torch, name), ONE_TYPE)
case(EACH, "clamp(x, 1, 2)", lambda x: x.clamp(1, 2), NUMBERS, accuracy="exact")
case("x: T[N], low: T[N], high: T[N] -> Wide[N]", "clamp(x, low, high)", torch.clamp, NUMBERS, accuracy="exact")
case("c: bool[N], a: T[N], b: T[N] -> T[N]", "select(c, a, b)", torch.where, ELEMENTS, accuracy="exact")
case("c: bool[A, 1], a: T[B], b: T -> T[A, B]", "select(c, a, b)", torch.where, NUMBERS)
case(EACH, "x * stop_gradient(x)", lambda x: x * x.detach(), accuracy="exact")

case = cases_of("operators")
nonzero = dict(b=lambda b: np.where(b == 0, 3, b))

for symbol, reference in {"+": operator.add, "-": operator.sub, "*": operator.mul}.items():
    case(PAIR, f"a {symbol} b", reference, NUMBERS, accuracy="exact")
case(PAIR, "a / b", operator.truediv, accuracy="exact")
case(PAIR, "a / b", lambda a, b: torch.div(a, b, rounding_mode="trunc"), INTEGERS, domains=nonzero)
case(PAIR, "a % b", torch.fmod, accuracy="exact", rounds=True)
case(PAIR, "a % b", torch.fmod, INTEGERS, domains=nonzero)
case(EACH, "-x", operator.neg, SIGNED, accuracy="exact")
case("a: T[A, 1, C], b: T[B, 1] -> Wide[A, B, C]", "a * b + b", lambda a, b: a * b + b, NUMBERS)
case(f"a: T[N], b: T[N] -> {', '.join(['bool[N]'] * 6)}", "(a < b, a <= b, a == b, a != b, a > b, a >= b)",
     lambda a, b: (a < b, a <= b, a == b, a != b, a > b, a >= b), NUMBERS, accuracy="exact")
case("a: i32[N], b: T[N] -> Wide[N]", "a * b", operator.mul)
for target in FLOATS:
    case(f"x: T[N] -> {target}[N]", f"x as {target}", lambda x: x, ("f32", "i32", "u8", "bool"), accuracy="exact",
         gradient=False)
