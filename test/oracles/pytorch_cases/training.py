"""Losses and optimisers."""
import numpy as np
import torch
import torch.nn.functional as F
from torch.optim.adam import adam
from torch.optim.sgd import sgd

from .case import NUMBERS, ONE_TYPE, cases_of

case = cases_of("losses")
PAIR = "p: T[A, B], y: T[A, B] -> Wide"
LABELLED = "z: T[B, C], y: index<C>[B]"


def probability(x):
    """With some that are exactly 0 or 1."""
    return np.clip(x / 4 + 0.5, 0, 1)


def binary_cross_entropy(p, y):
    """The loss is linear in `y`. PyTorch's own slope forgets that the logarithms stop at -100, and is infinite there."""
    at_zero, at_one = (F.binary_cross_entropy(p.detach(), torch.full_like(p, end), reduction="none") for end in (0, 1))
    return F.binary_cross_entropy(p, y.detach()) + ((y - y.detach()) * (at_one - at_zero)).mean()


case(PAIR, "mse(p, y)", F.mse_loss)
case(PAIR, "mae(p, y)", F.l1_loss)
case(PAIR, "huber(p, y)", F.huber_loss)
case(PAIR, "huber(p, y, delta=0.5)", lambda p, y: F.huber_loss(p, y, delta=0.5), ONE_TYPE)
# PyTorch stops at a NaN, and at any other number outside 0 to 1.
case(PAIR, "bce(p, y)", binary_cross_entropy, domains=dict(p=probability, y=probability), finite=True)
case(PAIR, "bce_with_logits(p, y)", F.binary_cross_entropy_with_logits, domains=dict(p=lambda p: p**3, y=probability))
case(f"{LABELLED} -> Wide", "cross_entropy(z, y)", F.cross_entropy)
case("z: T[A, B, C], y: index<C>[A, B] -> Wide", "cross_entropy(z, y)", lambda z, y: F.cross_entropy(z.flatten(0, 1), y.flatten()),
     ONE_TYPE, domains=dict(z=lambda z: z * 30))
case("z: T[C], y: index<C> -> Wide", "cross_entropy(z, y)", F.cross_entropy, ONE_TYPE)
case(f"{LABELLED} -> Wide", "nll(z, y)", F.nll_loss)
case(f"{LABELLED} -> f32", "accuracy(z, y)", lambda z, y: (z.argmax(1) == y).double().mean(), NUMBERS)

case = cases_of("optimisers")
STEPS = "p: T[A, B], q: T[A], g: T[3, A, B], h: T[3, A] -> T[A, B], T[A]"
WHOLE = ("f32", "f64")


def three_steps(optimiser, **settings):
    def reference(p, q, g, h):
        stepper = optimiser([p, q], **settings)
        for p.grad, q.grad in zip(g, h):
            stepper.step()
        return p, q

    return reference


def stepping(start, step):
    return f"let mut now = ((p, q), {start}); for i in 0..3 {{ now = {step.replace('…', 'now.0, (g[i], h[i]), now.1')}; }} now.0"


def clipped(g, h, limit):
    holders = [torch.zeros_like(gradient) for gradient in (g, h)]
    holders[0].grad, holders[1].grad = g, h
    torch.nn.utils.clip_grad_norm_(holders, limit)
    return g, h


TUNED = "lr=0.1, beta1=0.8, beta2=0.9, eps=0.01"
tuned = dict(lr=0.1, betas=(0.8, 0.9), eps=0.01)
for start, step, reference in (
    ("zeros_like((p, q))", "sgd_momentum(…, lr=0.1)", three_steps(torch.optim.SGD, lr=0.1, momentum=0.9)),
    ("zeros_like((p, q))", "sgd_momentum(…, 0.1, momentum=0.5)", three_steps(torch.optim.SGD, lr=0.1, momentum=0.5)),
    ("adam_init((p, q))", "adam(…)", three_steps(torch.optim.Adam)),
    ("adam_init((p, q))", f"adam(…, {TUNED})", three_steps(torch.optim.Adam, **tuned)),
    ("adam_init((p, q))", "adamw(…)", three_steps(torch.optim.AdamW)),
    ("adam_init((p, q))", f"adamw(…, {TUNED}, weight_decay=0.3)", three_steps(torch.optim.AdamW, **tuned, weight_decay=0.3)),
):
    case(STEPS, stepping(start, step), reference, WHOLE, gradient=False)
case("p: T[A, B], g: T[A, B] -> T[A, B]", "sgd(p, g, lr=0.1)", lambda p, g: p.add(g, alpha=-0.1))
case("g: T[A, B], h: T[A] -> T[A, B], T[A]", "clip_grad_norm((g, h), 6.0)", lambda g, h: clipped(g, h, 6), gradient=False)


def differentiable_step(update, slots, **settings):
    """One step of the function behind an optimiser, from a given state."""

    def reference(p, g, *state):
        moved = p.clone()
        update([moved], [g], *slots(*(part.clone() for part in state)), maximize=False, foreach=False, **settings)
        return moved

    return reference


def clipped_by_formula(g, limit):
    """`clip_grad_norm_` works in place, outside autograd."""
    return g * (limit / (torch.linalg.vector_norm(g) + 1e-6)).clamp(max=1)


MOMENTS = "p: T[A, B], g: T[A, B], m: T[A, B], v: T[A, B] -> T[A, B]"
for name, decay in (("adam", 0.0), ("adamw", 0.01)):
    case(MOMENTS, f"{name}(p, g, AdamState {{ step: 2, m: m, v: v }}, {TUNED}).0",
         differentiable_step(adam, lambda m, v: ([m], [v], [], [torch.tensor(2.0, dtype=m.dtype)]), amsgrad=False, beta1=0.8, beta2=0.9,
                             lr=0.1, eps=0.01, weight_decay=decay, decoupled_weight_decay=True, differentiable=True),
         WHOLE, domains=dict(v=lambda v: v * v + 0.1), finite=True)
case("p: T[A, B], g: T[A, B], v: T[A, B] -> T[A, B]", "sgd_momentum(p, g, v, lr=0.1).0",
     differentiable_step(sgd, lambda v: ([v],), weight_decay=0, momentum=0.9, lr=0.1, dampening=0, nesterov=False), WHOLE)
case("g: T[A, B] -> T[A, B]", "clip_grad_norm(g, 6.0)", lambda g: clipped_by_formula(g, 6), WHOLE, finite=True)
case("p: T[A, B], q: T[A], g: T[A, B], h: T[A] -> T[A, B], T[A]", "tree_map(|x, y| x * y, (p, q), (g, h))",
     lambda p, q, g, h: (p * g, q * h))
