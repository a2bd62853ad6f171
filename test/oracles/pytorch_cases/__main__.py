"""Writes the cases of this folder with PyTorch's values and gradients: python -m pytorch_cases FOLDER"""
import os
import random
import re
import warnings

import torch
from suite import WHOLE, Suite, is_wanted

from . import elementwise, layers, movement, products, reductions, training  # noqa: F401
from .case import FLOATS, cases
from .samples import TORCH_TYPES, draw_samples, draw_tensor, parse_type

# A result of 16 bits is rounded from `f32`, so it may be the neighbour of the one that is rounded from `f64`.
TOLERANCES = dict(f64=1e-12, f32=1e-5, f16=2**-10, bf16=2**-7)

torch.set_num_threads(1)
torch.backends.opt_einsum.enabled = False
torch.set_default_dtype(torch.float64)
warnings.simplefilter("ignore")
suite = Suite()


def stored(tensor, dtype, **tolerances):
    tensor = tensor.detach().to(TORCH_TYPES[dtype])
    return suite.tensor((tensor.double() if dtype in FLOATS else tensor).numpy(), dtype, **tolerances)


def expected(tensor, type, accuracy, unsettled):
    dtype = parse_type(type)[0]
    if dtype not in FLOATS:
        return stored(tensor, dtype)
    # What an error is measured against when the element itself is smaller. Sums lose digits to their largest terms.
    largest = tensor.detach().double().nan_to_num(0, 0, 0).abs().max().item() if tensor.numel() else 0
    scale = dict(exact=1e-30, each=1, mixed=max(1, largest))[accuracy]
    absolute = max(scale * TOLERANCES["f64" if dtype == "f64" else "f32"], 2**-24 if dtype == "f16" else 0)
    places = unsettled.flatten().nonzero().flatten().tolist()
    return stored(tensor, dtype, relative=TOLERANCES[dtype], absolute=absolute, unsettled=places)


def varied_in(case):
    """The parameters whose gradients are compared."""
    is_float = lambda type: parse_type(type)[0] in FLOATS
    has_gradient = case.gradient and any(map(is_float, case.results))
    return [name for name, type in case.parameters.items() if has_gradient and is_float(type)]


def evaluate(case, reference, sizes, arguments, cotangents):
    """The results, then the gradients. PyTorch computes in `f64`, so that its own rounding does not count."""
    varied, least = varied_in(case), torch.float32 if case.rounds else torch.float64
    given = {name: x.to(torch.promote_types(x.dtype, least), copy=True).requires_grad_(name in varied)
             if x.is_floating_point() else x for name, x in arguments.items()}
    results = reference(*(sizes.get(name, x) for name, x in given.items()))
    results = [torch.as_tensor(result) for result in (results if isinstance(results, (tuple, list)) else [results])]
    for result, cotangent in zip(results, cotangents):
        if result.requires_grad:
            result.backward(cotangent.to(result.dtype), retain_graph=True)
    return results + [torch.zeros_like(given[name]) if given[name].grad is None else given[name].grad for name in varied]


def answer(case, label, sizes, arguments, generator):
    varied = varied_in(case)
    cotangents = [draw_tensor(generator, type, sizes) for type in case.results if varied]
    results = evaluate(case, case.reference, sizes, arguments, cotangents)
    rivals = evaluate(case, case.rival, sizes, arguments, cotangents) if case.rival else results
    kinds = [(type, case.accuracy) for type in case.results]
    kinds += [(case.parameters[name], "each" if case.accuracy == "exact" else case.accuracy) for name in varied]
    given = zip([*arguments.values(), *cotangents], [*case.parameters.values(), *case.results])
    return dict(label=label, inputs=[stored(x, parse_type(type)[0]) for x, type in given],
                expected=[expected(result, *kind, case.unsettled(label, ~rival.isfinite()))
                          for result, rival, kind in zip(results, rivals, kinds, strict=True)])


def joined(parts):
    return parts[0] if len(parts) == 1 else f"({', '.join(parts)})"


def with_gradient(case):
    """The parameters, the result type and the body of a function that also gives the gradients."""
    parameters, result, body = case.parameters, joined(case.results), case.body
    if not (varied := varied_in(case)):
        return parameters, result, body
    seeds = {f"cotangent{k}": type for k, type in enumerate(case.results)}
    return (parameters | seeds, joined([result, joined([parameters[name] for name in varied])]),
            f"vjp(|varied| {{ let {joined(varied)} = varied; {body} }}, {joined(varied)}, {joined(list(seeds))})")


def laid_out(x, chooser):
    """A tensor that holds `x` in another layout, and the Quoin that gives `x` as a view of it."""
    backwards = list(range(x.dim()))[::-1]
    return chooser.choice([
        (x, ""),
        (x.flatten(), f".reshape({list(x.shape)})"),
        (x.permute(backwards), f".permute({backwards})"),
        (x.flip(-1), ".flip(-1)"),
        (torch.cat([x, x], -1), f"[{'.., ' * (x.dim() - 1)}{x.shape[-1]}..]"),
    ])


def add_static(case, name, drawn, chooser):
    """The case compiled for the sizes of one sample, with arguments that reach it through views."""
    _, sizes, arguments, _ = drawn
    parameters, result, body = with_gradient(case)
    sample = answer(case, *drawn)
    for place, (parameter, x) in enumerate(arguments.items()):
        if x.dim() > 0:
            holder, view = laid_out(x, chooser)
            sample["inputs"][place] = stored(holder, parse_type(parameters[parameter])[0])
            parameters = parameters | {parameter: f"{parameters[parameter].split('[')[0]}{list(holder.shape)}"}
            body = f"let {parameter} = {parameter}{view}; {body}"

    def fix(text):
        return re.sub(r'"[^"]*"|\w+(?![\w=])', lambda found: str(sizes.get(found[0], found[0])), text)

    fixed = {parameter: fix(type) for parameter, type in parameters.items()}
    suite.add(f"{case.group}, static", f"{name}, static", fixed, fix(result), fix(body), [sample])


def write(general, dtype):
    case = general.at(dtype)
    name = f"{case.body} on {', '.join(case.parameters.values())}"
    if not is_wanted(f"{case.group} {name}"):
        return
    chooser = random.Random(os.environ.get("ORACLE_SEED", "") + name)
    try:
        drawn = list(draw_samples(case, chooser, *((2, 3000) if WHOLE else (1, 1100))))
        suite.add(case.group, name, *with_gradient(case), [answer(case, *each) for each in drawn], case.sizes, case.where)
        if WHOLE:
            add_static(case, name, chooser.choice(drawn), chooser)
    except Exception as error:
        raise RuntimeError(name) from error


for position, general in enumerate(cases):
    usual, *others = general.types
    # Every second case takes one of the other types, in turn.
    more = others if WHOLE else [others[position // 2 % len(others)]] if others and position % 2 else []
    for dtype in (usual, *more):
        write(general, dtype)
suite.close()
