"""Functions that move elements, subscripts, and the functions that loop."""
import functools

import torch

from .case import ELEMENTS, NUMBERS, ONE_TYPE, cases_of

case = functools.partial(cases_of("movement"), types=ELEMENTS)
CUBE = "x: T[A, B, C]"

case(f"{CUBE} -> T[A * B, C]", "reshape(x, shape=[A * B, C])", lambda x: x.flatten(0, 1))
case(f"{CUBE} -> T[A * B * C]", "flatten(x)", torch.flatten)
case(f"{CUBE} -> T[C, B * A]", "flatten(transpose(x, 0, 2), from=1)", lambda x: x.transpose(0, 2).flatten(1))
case(f"{CUBE} -> T[A, C, B]", "transpose(x)", lambda x: x.mT)
case(f"{CUBE} -> T[B, A, C]", "transpose(x, a=-3, b=1)", lambda x: x.transpose(0, 1))
case(f"{CUBE} -> T[C, A, B]", "permute(x, [2, 0, 1])", lambda x: x.permute(2, 0, 1))
case("x: T[A, 1, B] -> T[A, B]", "squeeze(x, 1)", lambda x: x.squeeze(1))
case("x: T[A, B] -> T[1, A, B, 1]", "expand_dims(unsqueeze(x, -1), 0)", lambda x: x[None, ..., None])
case("x: T[A, 1], K: Nat -> T[3, A, K]", "broadcast_to(x, shape=[3, A, K])", lambda x, k: x.expand(3, -1, k),
     choices=dict(K=(0, 1, 5, 17)))
case("a: T[A, C], b: T[B, C] -> T[A + B, C]", "concat(a, b=b)", lambda a, b: torch.cat([a, b]))
case("a: T[C, A], b: T[C, B] -> T[C, 2 * A + B]", "concat([a, b, a], axis=-1)", lambda a, b: torch.cat([a, b, a], -1))
case("a: T[A, B], b: T[A, B] -> T[2, A, B]", "stack(a, b=b)", lambda a, b: torch.stack([a, b]))
case("a: T[A, B], b: T[A, B] -> T[A, B, 3]", "stack([a, b, a], axis=-1)", lambda a, b: torch.stack([a, b, a], -1))
case("x: T[2 * A, B] -> T[A, B], T[A, B]", "chunk(x, 2)", lambda x: x.chunk(2))
case("x: T[A, 3 * B] -> T[A, B], T[A, B], T[A, B]", "chunk(x, 3, axis=1)", lambda x: x.chunk(3, 1))
case("x: T[A, B] -> T[A + 3, B]", "pad(x, 0, 1, 2)", lambda x: torch.cat([x.new_zeros(1, x.shape[1]), x, x.new_zeros(2, x.shape[1])]))
case("x: T[A, B], before: Nat, after: Nat, fill: T -> T[A, before + B + after]", "pad(x, -1, before, after, value=fill)",
     lambda x, before, after, fill: torch.cat([fill.expand(len(x), before), x, fill.expand(len(x), after)], 1))
for axis in (0, -1):
    case("x: T[A, B] -> T[A, B]", f"flip(x, {axis})", lambda x, axis=axis: x.flip(axis))
case("x: T[A, B] -> T[A, 2 * B]", "repeat(x, 2, 1)", lambda x: x.repeat_interleave(2, 1))
case("x: T[A, B], n: Nat -> T[A * n, B]", "repeat(x, n, 0)", lambda x, n: x.repeat_interleave(n, 0))
for name in ("tril", "triu"):
    half = getattr(torch, name)
    case("x: T[A, B] -> T[A, B]", f"{name}(x)", half)
    case(f"{CUBE}, k: Int -> T[A, B, C]", f"{name}(x, offset=k)", lambda x, k, half=half: half(x, int(k)), types=ONE_TYPE)
case("M: Nat, ids: index<M>[N], rows: T[N, B] -> Wide[M, B]", "scatter_add(ids, rows)",
     lambda m, ids, rows: rows.new_zeros(m, rows.shape[1]).index_add(0, ids, rows), types=NUMBERS, choices=dict(M=(0, 1, 3, 17)))
case("x: T[A, B, H * 3], y: f32[H] -> T[A, H, B, 3]", 'rearrange(x, "b t (h e) -> b h t e", e=3)',
     lambda x, y: x.unflatten(2, (len(y), 3)).transpose(1, 2))
case(f"{CUBE} -> T[B, C * A]", 'rearrange(x, "a b c -> b (c a)")', lambda x: x.permute(1, 2, 0).flatten(1))
case("x: T[A, B], ids: index<A>[M, N] -> T[M, N, B]", "x[ids]", lambda x, ids: x[ids])
case("x: T[A, B] -> T[A - 1, B - 2] where A >= 1, B >= 2", "x[1.., 1..B - 1]", lambda x: x[1:, 1:-1])
case("x: T[A, B] -> T[B], Int where A >= 1", "(x.at(A - 1), len(x))", lambda x: (x[-1], len(x)), gradient=False)

case = cases_of("loops")


def running(start, step, rows):
    states = [start]
    for row in rows:
        states.append(step(states[-1], row))
    return torch.stack(states)


def halved_until_small(x):
    for _ in range(5):
        if x < 0.2:
            break
        x = x / 2
    return x


def ragged(x):
    rows = [row[:i % (x.shape[1] + 1)] for i, row in enumerate(x)]
    sizes = [len(row) for row in rows]
    dense = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=7) if rows else x.new_zeros(0, 0)
    return torch.tensor(sizes), dense


case("x: T[N] -> Wide[N]", "tabulate(N, |i| x[i] * (i as Wide))", lambda x: x * torch.arange(len(x)), NUMBERS)
case("x: T[A, B] -> Wide[B, A]", "tabulate([B, A], |j, i| x[i, j] * x[i, j])", lambda x: (x * x).T, NUMBERS)
case("x: T[A, B] -> Wide[A, B]", "map(x, |v| if v > 0.0 { v * v } else { -v })",
     lambda x: torch.where(x > 0, x.clamp(min=0) ** 2, -x))
case("h: Wide[B], x: T[A, B] -> Wide[B]", "fold(h, |state, row| tanh(state * 0.5 + row), x)",
     lambda h, x: running(h, lambda state, row: (state * 0.5 + row).tanh(), x)[-1], choices=dict(A=(1, 2, 5, 17)))
case("h: Wide[B], x: T[A, B] -> Wide[A, B]", "scan(h, |state, row| state * 0.5 + row, x)",
     lambda h, x: running(h, lambda state, row: state * 0.5 + row, x)[1:], choices=dict(A=(1, 2, 5, 17)))
case("x: T[N], n: Nat -> T[N]", "iterate(n, x, |v| sin(v))", lambda x, n: running(x, lambda v, _: v.sin(), range(n))[-1],
     ("f32", "f64"))
case("x: T -> T", "iterate_until(x, |v| v / 2.0, |v| v < 0.2, 5)", halved_until_small, ("f32", "f64"), accuracy="exact",
     gradient=False)
case("x: T[N, C], B: Nat -> Wide where B >= 1",
     "let mut total: Wide = 0.0; for part in batches(x, B) { total += sum(mean(part, axis=0)); } total",
     lambda x, b: sum((part.mean(0).sum() for part in x.split(b) if len(part)), torch.tensor(0.0)),
     choices=dict(N=(1, 2, 5, 9, 17), B=(1, 2, 4, 20)))
case("x: T[A, B] -> Int[?], T[?, ?]",
     "let mut rows: List<T[?]> = List(); for i in 0..A { rows.push(x[i][..i % (B + 1)]); } (lengths(rows), pad_rows(rows, 7))",
     ragged, NUMBERS, gradient=False, choices=dict(A=(1, 2, 5, 17)))

case = cases_of("derivatives")
MATRIX = "x: T[A, B], w: T[B]"
score = lambda x, w: (x @ w).sin().sum()


def gradient_of_score(x, w):
    return torch.autograd.grad(score(x, w), x, create_graph=True)[0]


case(f"{MATRIX} -> T[A, B]", "grad(|v| sum(sin(v @ w)))(x)", gradient_of_score, ("f64",))
case(f"{MATRIX} -> T, T[A, B]", "value_and_grad(|v| sum(sin(v @ w)))(x)", lambda x, w: (score(x, w), gradient_of_score(x, w)),
     ("f64",))
case("x: T[N], t: T[N] -> T[N], T[N]", "jvp(|v| softmax(v), x, t)", lambda x, t: torch.func.jvp(lambda v: v.softmax(0), (x,), (t,)),
     ONE_TYPE, gradient=False)
case("x: T[N], t: T[N] -> T[N], T[N]", "vjp(|v| tanh(v), x, t)", lambda x, t: (x.tanh(), t * (1 - x.tanh() ** 2)), ONE_TYPE,
     gradient=False)
case("a: T[A, B], b: T[A, B] -> T[A]", "vmap(|p, q| dot(p, q))(a, b)", lambda a, b: torch.linalg.vecdot(a, b), ONE_TYPE)
