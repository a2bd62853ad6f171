"""Draws the sizes and the elements of a case's arguments."""
import math
import re

import numpy as np
import torch

from .case import FLOATS, split

TORCH_TYPES = dict(bool=torch.bool, u8=torch.uint8, i16=torch.int16, i32=torch.int32, i64=torch.int64,
                   f16=torch.float16, bf16=torch.bfloat16, f32=torch.float32, f64=torch.float64)

# Around the widths of vectors and of tiles.
SIZES = (1, 2, 3, 5, 4, 7, 8, 9, 13, 16, 17, 31, 33, 67, 131, 259, 1031)
SETTINGS = (0, 1, 2, 3)
EDGES = (0.0, -0.0, math.inf, -math.inf, math.nan,
         *(sign * x for x in (1e-15, 1e-4, 0.5, 1, 1.5, 2, 2.5, 3, 10, 25, 80, 110, 800, 12345.678) for sign in (1, -1)))


def size_of(text, sizes):
    return eval(text.replace("/", "//"), dict(Min=min, Max=max), sizes)


def parse_type(text):
    """The element type, the bound if that is an index, and the text of each size."""
    element, bound, shape = re.fullmatch(r"(\w+)(?:<(.*)>)?(?:\[(.*)\])?", text).groups("")
    return "i64" if element in ("Int", "Nat", "index") else element, bound, split(shape)


def fits(case, sizes, most):
    if not all(size_of(claim, sizes) for claim in split(case.where)):
        return False
    for text in (*case.parameters.values(), *case.results):
        _, bound, shape = parse_type(text)
        shape = [size_of(size, sizes) for size in shape if size != "?"]
        if math.prod(max(size, 1) for size in shape) > most or (bound and all(shape) and size_of(bound, sizes) == 0):
            return False
    return True


def draw_sizes(case, random, most, fixed):
    """Sizes that meet the case's requirements, with no tensor of more than `most` elements. None if none is found."""
    pools = {name: SETTINGS for name, type in case.parameters.items() if type == "Nat"} | case.choices
    for attempt in range(400):
        usual = SIZES[:max(5, len(SIZES) - attempt // 4)]
        sizes = {name: random.choice(pools.get(name, usual)) for name in (*case.sizes, *pools)} | fixed
        if fits(case, sizes, most):
            return sizes
    return None


def draw_floats(random, shape, kind, domain):
    if kind == "edges":
        return random.choice(EDGES, shape)
    values = np.array(domain(random.integers(-4, 5, shape) / 2 if kind == "ties" else random.normal(0, 1.5, shape)))
    special = {"NaN": [math.nan], "infinity": [math.inf, -math.inf], "minus infinity": [-math.inf]}.get(kind)
    if special and values.size > 0:
        places = random.integers(0, values.size, 1 + values.size // 40)
        values.flat[places] = random.choice(special, len(places))
    return values


def draw_integers(random, shape, kind, dtype):
    limits = torch.iinfo(TORCH_TYPES[dtype])
    if kind == "edges":
        return random.choice([limits.min, limits.min + 1, max(limits.min, -1), 0, 1, 2, limits.max - 1, limits.max], shape)
    reach = 2 if kind == "ties" else 9
    return random.integers(max(limits.min, -reach), reach + 1, shape)


def draw_tensor(random, text, sizes, kind="ordinary", domain=lambda x: x):
    dtype, bound, shape = parse_type(text)
    shape = [size_of(size, sizes) for size in shape]
    if bound:
        values = random.integers(0, max(1, size_of(bound, sizes)), shape)
    elif dtype == "bool":
        values = domain(random.random(shape) < random.choice([0.03, 0.3, 0.5, 0.7, 0.97]))
    elif dtype in FLOATS:
        values = draw_floats(random, shape, kind, domain)
    else:
        values = domain(draw_integers(random, shape, kind, dtype))
    return torch.from_numpy(np.array(values)).to(TORCH_TYPES[dtype])


def plans(case, repeats):
    """For each sample: its kind, the one parameter that is of that kind or else None, and the sizes that it fixes."""
    floats = [name for name, type in case.parameters.items() if parse_type(type)[0] in FLOATS]
    kinds = [("ordinary", None)] * 3 + [("ties", None)] * 2 + [("edges", None)] * (3 * (case.accuracy != "mixed"))
    kinds += [(kind, name) for name in floats for kind in ("NaN", "infinity", "minus infinity") if not case.finite]
    yield from ((kind, name, {}) for kind, name in kinds * repeats)
    yield "ordinary", None, dict.fromkeys(case.sizes, 1)
    yield from (("ordinary", None, {size: 0}) for size in case.sizes)


def draw_samples(case, chooser, repeats, most):
    """Gives a label, the sizes, the arguments and a generator of numbers, for each sample."""
    random = np.random.default_rng(chooser.getrandbits(64))
    for kind, only, fixed in plans(case, repeats):
        sizes = draw_sizes(case, chooser, most if kind != "ties" else 200, fixed)
        if sizes is None:
            assert fixed, "no sizes meet the requirements"
            continue
        arguments = {
            name: torch.tensor(sizes[name]) if type == "Nat" else
            draw_tensor(random, type, sizes, kind if only in (None, name) else "ordinary", case.domains.get(name, np.asarray))
            for name, type in case.parameters.items()
        }
        label = " ".join([kind, *([f"in {only}"] if only else []), *(f"{name}={size}" for name, size in sizes.items())])
        yield label, sizes, arguments, random
