"""Products of vectors and matrices, dense and sparse, and attention."""
import functools
import math

import numpy as np
import torch
import torch.nn.functional as F

from .case import FLOATS, NUMBERS, ONE_TYPE, cases_of

case = cases_of("products")

case("a: T[M, K], b: T[K, N] -> Wide[M, N]", "matmul(a, b)", torch.matmul, NUMBERS)
case("a: T[M, K], b: T[K, N] -> Wide[M, N]", "a @ b", torch.matmul, ("f64", "bf16", "f16"))
case("a: T[M, K], b: T[K] -> Wide[M]", "a @ b", torch.matmul, NUMBERS)
case("a: T[K], b: T[B, K, N] -> Wide[B, N]", "a @ b", torch.matmul, ONE_TYPE)
case("a: T[A, 1, M, K], b: T[B, K, N] -> Wide[A, B, M, N]", "a @ b", torch.matmul, ONE_TYPE)
case("a: T[B, M, K], b: T[B, K, N] -> Wide[B, M, N]", "bmm(a, b)", torch.bmm, NUMBERS)
case("a: T[N], b: T[N] -> Wide", "dot(a, b)", torch.dot, NUMBERS)
case("a: T[M], b: T[N] -> Wide[M, N]", "outer(a, b)", torch.outer, NUMBERS)
case("a: T[A, B], b: T[C, D] -> Wide[A * C, B * D]", "kron(a, b)", torch.kron, NUMBERS)
case("x: T[B, I], w: T[O, I] -> Wide[B, O]", "linear(x, w)", F.linear, NUMBERS)
case("x: T[A, B, I], w: T[O, I], b: T[O] -> Wide[A, B, O]", "linear(x, w, bias=b)", F.linear)
case("x: T[I], w: T[O, I], b: T[O] -> Wide[O]", "linear(x, w, b)", F.linear, ONE_TYPE)
for pattern, signature, types in (
    ("bij,bkj->bik", "a: T[B, I, J], b: T[B, K, J] -> Wide[B, I, K]", NUMBERS),
    ("ij,jk,kl->li", "a: T[I, J], b: T[J, K], c: T[K, L] -> Wide[L, I]", ONE_TYPE),
    ("ii->i", "a: T[I, I] -> Wide[I]", NUMBERS),
    ("ii", "a: T[I, I] -> Wide", ONE_TYPE),
    ("...ij->j...", "a: T[B, I, J] -> Wide[J, B]", ONE_TYPE),
    ("bi,bj->bji", "a: T[B, I], b: T[B, J] -> Wide[B, J, I]", ONE_TYPE),
    ("bi,bi->b", "a: T[B, I], b: T[B, I] -> Wide[B]", ONE_TYPE),
):
    operands = ", ".join("abc"[:signature.count(":")])
    case(signature, f'einsum("{pattern}", {operands})', lambda *xs, pattern=pattern: torch.einsum(pattern, *xs), types)

case = cases_of("sparse")
ENTRIES = "dense: T[N, P], M: Nat, rows: index<M>[K], columns: index<N>[K], values: T[K]"
heights = dict(M=(0, 1, 3, 17))
thinned = dict(x=lambda x: np.where(np.abs(x) > 1.5, x, 0))
SPARSE = ("f32", "f64", "i32", "i64")


def sparse_product(dense, height, rows, columns, values):
    """As `torch.sparse.mm` is defined: an entry that is not stored meets no element of `dense`, not even a NaN."""
    return dense.new_zeros(height, dense.shape[1]).index_add(0, rows, values[:, None] * dense[columns])


def by_rows(dense, height, rows, columns, values):
    order = rows.argsort(stable=True)
    return sparse_product(dense, height, rows[order], columns, values)


case(f"{ENTRIES} -> T[M, P]", "coo(rows, columns, values) @ dense", sparse_product, SPARSE, choices=heights)
case(f"{ENTRIES} -> T[M, N]", "coo(rows, columns, values).to_dense()",
     lambda dense, height, rows, columns, values:
     torch.sparse_coo_tensor(torch.stack([rows, columns]), values, (height, len(dense))).to_dense(),
     SPARSE, choices=heights)
case(f"{ENTRIES} -> T[M, P]",
     "let offsets = pad(cumsum(scatter_add(rows, ones([K], dtype=Int)), 0), 0, 1, 0); csr(offsets, columns, values) @ dense",
     by_rows, SPARSE, choices=heights)
for form in ("to_coo", "to_csr"):
    case("x: T[M, N], v: T[N] -> T[M, N], Int, T[M]", f"let matrix = {form}(x); (matrix.to_dense(), matrix.nnz(), matrix @ v)",
         lambda x, v: (x, x.count_nonzero(), (x.to_sparse() @ v[:, None])[:, 0]), SPARSE, domains=thinned, gradient=False)

case = cases_of("attention")


def attend_plainly(q, k, v, mask):
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        return F.scaled_dot_product_attention(q, k, v, mask)


def attend_to_seen(q, k, v, mask):
    """A NaN in a hidden key or value reaches the result in some of PyTorch's kernels. Here it never does."""
    if mask is None or all(x.isfinite().all() for x in (q, k, v)):
        return attend_plainly(q, k, v, mask)
    seen = mask if mask.dtype == torch.bool else mask != -math.inf
    paired = lambda x, axis: x.unsqueeze(axis).where(seen[..., None], 0)
    scores = (paired(q, -2) * paired(k, -3)).sum(-1) / math.sqrt(q.shape[-1]) + (0 if mask.dtype == torch.bool else mask)
    weights = torch._safe_softmax(scores.where(seen, -math.inf), -1)
    return (weights.where(seen, 0)[..., None] * paired(v, -3)).sum(-2)


def attending(signature, body, types=ONE_TYPE, **options):
    def arranged(attend, q, k, v, mask=None):
        """Under `causal` the last query sees every key, which PyTorch calls `causal_lower_right`."""
        if "causal" in body:
            seen = torch.ones(q.shape[-2], k.shape[-2], dtype=torch.bool).tril(k.shape[-2] - q.shape[-2])
            mask = seen if mask is None else mask & seen
        if "grouped" in body:
            k, v = (x.repeat_interleave(q.shape[-3] // x.shape[-3], -3) for x in (k, v))
        return attend(q, k, v, mask)

    case(signature, body, functools.partial(arranged, attend_to_seen), types,
         rival=functools.partial(arranged, attend_plainly), unsettled=lambda label, wild: wild, **options)


def with_blind_rows(mask):
    """Every third query may see no key."""
    blind = (np.arange(mask.shape[-2]) % 3 == 1)[:, None]
    return np.where(blind, False if mask.dtype == bool else -math.inf, mask)


HEADS = "q: T[B, L, E], k: T[B, S, E], v: T[B, S, F]"
GROUPS = "q: T[B, H, L, E], k: T[B, G, S, E], v: T[B, G, S, F]"
DIVIDES = "G >= 1, H % G == 0"
blinding = dict(mask=with_blind_rows)
few = dict(H=(2, 3, 4, 6), G=(1, 2, 3), B=(1, 2))

attending(f"{HEADS} -> Wide[B, L, F]", "attention(q, k, v)", FLOATS)
attending(f"{HEADS} -> Wide[B, L, F] where L <= S", "attention(q, k, v, causal=true)")
attending(f"{HEADS}, mask: bool[B, L, S] -> Wide[B, L, F]", "attention(q, k, v, mask=mask)", domains=blinding)
attending(f"{HEADS}, mask: T[L, S] -> Wide[B, L, F]", "attention(q, k, v, mask=mask)", domains=blinding)
attending(f"{HEADS}, mask: bool[B, 1, S] -> Wide[B, L, F] where L <= S", "attention(q, k, v, causal=true, mask=mask)")
attending(f"{GROUPS} -> Wide[B, H, L, F] where {DIVIDES}, L <= S", "grouped_attention(q, k, v, causal=true)",
          ("f32", "bf16"), choices=few)
attending(f"{GROUPS}, mask: bool[H, L, S] -> Wide[B, H, L, F] where {DIVIDES}", "grouped_attention(q, k, v, mask=mask)",
          choices=few, domains=blinding)


def rotated(x, offset=0, base=10000.0, frequencies=None):
    """Each pair is a complex number, which is multiplied by one of length 1."""
    half = x.shape[-1] // 2
    frequencies = base ** -(torch.arange(half) / half) if frequencies is None else frequencies
    angles = torch.outer(torch.arange(x.shape[-2]).double() + offset, frequencies)
    turned = torch.complex(x[..., :half], x[..., half:]) * torch.complex(angles.cos(), angles.sin())
    return torch.cat([turned.real, turned.imag], -1)


short = dict(L=(1, 2, 5, 17))
case("x: T[B, L, 2 * E] -> Wide[B, L, 2 * E]", "rope(x)", rotated, choices=short)
case("x: T[L, 2 * E], n: Int -> Wide[L, 2 * E]", "rope(x, offset=n, base=500.0)", lambda x, n: rotated(x, n, 500.0), choices=short)
case("x: T[L, 2 * E], f: T[E] -> Wide[L, 2 * E]", "rope(x, frequencies=f)", lambda x, f: rotated(x, frequencies=f), ONE_TYPE,
     choices=short)
