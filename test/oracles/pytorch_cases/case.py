"""A case: a Quoin expression with its signature, and the PyTorch function that it must agree with."""
import dataclasses
import re
from typing import Callable

FLOATS = ("f32", "f64", "bf16", "f16")
INTEGERS = ("i32", "i64", "u8", "i16")
NUMBERS = ("f32", "i32", "f64", "bf16", "i64", "u8", "f16", "i16")
SIGNED = tuple(dtype for dtype in NUMBERS if dtype != "u8")
ELEMENTS = (*NUMBERS, "bool")
ONE_TYPE = ("f32",)

cases = []


def after_infinity(label, wild):
    """Whether infinities of both signs meet and give NaN depends on how a formula is arranged."""
    return wild & ("infinity" in label)


@dataclasses.dataclass
class Case:
    group: str
    parameters: dict
    results: list
    where: str
    body: str
    reference: Callable
    #: What `T` may be.
    types: tuple = FLOATS
    #: For some parameters, a function that brings ordinary numbers into its domain.
    domains: dict = dataclasses.field(default_factory=dict)
    #: For some sizes and `Nat` parameters, the values to choose from.
    choices: dict = dataclasses.field(default_factory=dict)
    #: "each": elements do not mix. "exact": nor is there any cancellation. "mixed": sums of many terms.
    accuracy: str = "mixed"
    gradient: bool = True
    #: No sample has NaN or infinity.
    finite: bool = False
    #: From a sample's label and the elements of a result that are not finite, those that may be anything not finite.
    unsettled: Callable = lambda label, wild: wild & False
    #: Another of PyTorch's ways to compute it, whose results `unsettled` is then given.
    rival: Callable = None
    #: PyTorch computes in the type that Quoin does, not in `f64`.
    rounds: bool = False

    @property
    def sizes(self):
        return list(dict.fromkeys(re.findall(r"\b(?!T\b)[A-Z][a-z]?\b", " ".join(self.parameters.values()))))

    def at(self, dtype):
        """With `T` spelled out. `Wide` is the type that it is computed in, `Total` its sum's and `Real` its mean's."""
        wide = "f32" if dtype in ("f16", "bf16") else dtype
        names = dict(T=dtype, Wide=wide, Total="i64" if dtype in ("bool", "u8", "i16") else wide,
                     Real="f64" if dtype == "f64" else "f32")

        def spell(text):
            return re.sub(r"\b(T|Wide|Total|Real)\b", lambda found: names[found[0]], text)

        return dataclasses.replace(self, parameters={name: spell(type) for name, type in self.parameters.items()},
                                   results=[spell(type) for type in self.results], body=spell(self.body))


def split(text):
    """At the commas that are outside all brackets."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts if part.strip()]


def cases_of(group):
    """Gives a function that takes a signature like `x: T[A, B], K: Nat -> T[A, K], Int[A, K] where K <= B`."""

    def case(signature, body, reference, types=FLOATS, **options):
        parameters, results, where = re.fullmatch(r"(.*?) ?-> (.*?)(?: where (.*))?", signature).groups("")
        named = dict(parameter.split(": ") for parameter in split(parameters))
        cases.append(Case(group, named, split(results), where, body, reference, types, **options))

    return case
