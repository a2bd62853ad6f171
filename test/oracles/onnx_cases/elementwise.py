"""Operators of each element, and those that make a tensor from nothing."""
import functools
import math

import numpy as np
from onnx import helper

from .node import element_type, literal, operator, translations


def formula(text, **defaults):
    """`{0}` is the first input, and `{alpha}` an attribute."""
    return lambda node: text.format(*node.inputs, **{name: literal(node.get(name, value)) for name, value in defaults.items()})


for name in "Abs Ceil Cos Erf Exp Floor Log Relu Round Sigmoid Sign Sin Softplus Sqrt Tan Tanh".split():
    translations[name] = formula(name.lower() + "({0})")

translations.update(
    Identity=formula("{0}"),
    IsNaN=formula("is_nan({0})"),
    Neg=formula("-{0}"),
    Not=formula("!{0}"),
    Reciprocal=formula("pow({0}, -1.0)"),
    Where=formula("select({0}, {1}, {2})"),
    Sinh=formula("(expm1({0}) - expm1(-{0})) / 2.0"),
    Cosh=formula("(exp({0}) + exp(-{0})) / 2.0"),
    Asinh=formula("sign({0}) * log(abs({0}) + sqrt({0} * {0} + 1.0))"),
    Acosh=formula("log({0} + sqrt({0} * {0} - 1.0))"),
    Atanh=formula("(log1p({0}) - log1p(-{0})) / 2.0"),
    LeakyRelu=formula("leaky_relu({0}, slope={alpha})", alpha=0.01),
    Swish=formula("silu({0} * {alpha}) / {alpha}", alpha=1.0),
    Mish=formula("{0} * tanh(softplus({0}))"),
    Softsign=formula("{0} / (1.0 + abs({0}))"),
    Elu=formula("select({0} > 0.0, {0}, {alpha} * expm1({0}))", alpha=1.0),
    Celu=formula("select({0} > 0.0, {0}, {alpha} * expm1({0} / {alpha}))", alpha=1.0),
    Selu=formula("{gamma} * select({0} > 0.0, {0}, {alpha} * expm1({0}))", alpha=1.67326319, gamma=1.05070102),
    HardSigmoid=formula("clamp({alpha} * {0} + {beta}, 0.0, 1.0)", alpha=0.2, beta=0.5),
    HardSwish=formula("{0} * clamp({0} / 6.0 + 0.5, 0.0, 1.0)"),
    ThresholdedRelu=formula("select({0} > {alpha}, {0}, 0.0)", alpha=1.0),
    Shrink=formula("select(abs({0}) > {lambd}, {0} - sign({0}) * {bias}, 0.0)", lambd=0.5, bias=0.0),
    Binarizer=formula("({0} > {threshold}) as f32", threshold=0.0),
    IsInf=formula("({0} == inf && {detect_positive} == 1) || ({0} == -inf && {detect_negative} == 1)",
                  detect_positive=1, detect_negative=1),
)

SYMBOLS = dict(Add="+", Sub="-", Mul="*", Div="/", Pow="**", And="&&", Or="||", Xor="!=", Equal="==", Less="<",
               LessOrEqual="<=", Greater=">", GreaterOrEqual=">=")


@operator(*SYMBOLS)
def infix(node):
    a, b = node.inputs
    # Before version 7 the second operand could be aligned at any axis.
    if "axis" in node.attributes:
        b = f"reshape({b}, {b.shape + [1] * (a.rank - b.rank - node.axis(0))})"
    return f"{a} {SYMBOLS[node.kind]} {b}"


@operator("Mod")
def modulo(node):
    a, b = node.inputs
    rest = node.let(f"{a} % {b}")
    return rest if node.get("fmod") else f"select({rest} != 0 && ({rest} < 0) != ({b} < 0), {rest} + {b}, {rest})"


@operator("Max", "Min")
def extreme(node):
    return functools.reduce(lambda a, b: f"{node.kind.lower()}imum({a}, {b})", map(str, node.inputs))


@operator("Sum", "Mean")
def total(node):
    shape = list(np.broadcast_shapes(*(x.shape for x in node.inputs)))
    terms = ", ".join(f"broadcast_to({x}, {shape})" for x in node.inputs)
    return f"{node.kind.lower()}(stack([{terms}]), axis=0, keepdims=false)"


@operator("Gelu")
def gelu(node):
    return f"{'gelu_tanh' if node.get('approximate') == 'tanh' else 'gelu'}({node[0]})"


@operator("PRelu")
def parametric_relu(node):
    x, slope = node.inputs
    # Before version 7 there was one slope for each channel.
    slope = f"reshape({slope}, {slope.shape + [1] * (x.rank - 2)})" if node.version < 7 else slope
    return f"select({x} > 0.0, {x}, {x} * {slope})"


@operator("Clip")
def clip(node):
    low, high = (node[k] or (name in node.attributes and literal(node.get(name))) for k, name in ((1, "min"), (2, "max")))
    if low and high:
        return f"clamp({node[0]}, {low}, {high})"
    return f"maximum({node[0]}, {low})" if low else f"minimum({node[0]}, {high})" if high else str(node[0])


def named_type(code):
    return element_type(np.zeros(0, helper.tensor_dtype_to_np_dtype(code)))


@operator("Cast", "CastLike")
def cast(node):
    return f"{node[0]} as {node[1].dtype if node[1] else named_type(node.get('to'))}"


def per_axis(node, operand):
    return f"reshape({operand}, {[operand.size] + [1] * (node[0].rank - 1 - node.axis(1))})" if operand.size > 1 else operand


def quantization(node):
    """The scale and the zero, in shapes that broadcast."""
    block = node.get("block_size")
    spread = (lambda x: f"repeat({x}, {block}, {node.axis(1)})") if block else lambda x: per_axis(node, x)
    return spread(node[1]), f"({spread(node[2])} as f32)" if node[2] else "0.0"


@operator("DequantizeLinear")
def dequantize(node):
    scale, zero = quantization(node)
    return f"(({node[0]} as f32) - {zero}) * {scale}"


@operator("QuantizeLinear")
def quantize(node):
    """A conversion to an integer saturates."""
    scale, zero = quantization(node)
    return f"round({node[0]} / {scale}) + {zero}"


@operator("DynamicQuantizeLinear")
def quantize_dynamically(node):
    low = node.let(f"minimum(min({node[0]}), 0.0)")
    scale = node.let(f"(maximum(max({node[0]}), 0.0) - {low}) / 255.0")
    zero = node.let(f"round(clamp(-{low} / {scale}, 0.0, 255.0))")
    return [f"round({node[0]} / {scale}) + {zero}", scale, zero]


@operator("Constant")
def constant(node):
    (name, value), = node.attributes.items()
    value = np.asarray(value, dict(value_float=np.float32, value_floats=np.float32).get(name))
    dtype = element_type(value)
    if value.size == 0:
        return f"zeros({list(value.shape)}, dtype={dtype})"
    if value.ndim == 0:
        return f"full([], {literal(value.item())}, dtype={dtype})"
    return f"tensor<{', '.join(map(str, value.shape))}> {dtype} {{ {literal(value.ravel().tolist())[1:-1]} }}"


@operator("ConstantOfShape")
def constant_of_shape(node):
    value = node.get("value", np.zeros(1, np.float32))
    return f"full({node.setting(0)}, {literal(value.item())}, dtype={element_type(value)})"


@operator("Range")
def evenly_spaced(node):
    start, end, step = (node.setting(k) for k in range(3))
    return f"{node[0]} + {node[2]} * (arange({max(0, math.ceil((end - start) / step))}) as {node[0].dtype})"


@operator("EyeLike")
def eye_like(node):
    (rows, columns), offset = node[0].shape, node.get("k", 0)
    dtype = named_type(node.get("dtype")) if node.get("dtype") else node[0].dtype
    first_row, first_column = max(offset, 0), max(-offset, 0)
    return f"eye({rows + columns})[{first_row}..{first_row + rows}, {first_column}..{first_column + columns}] as {dtype}"


@operator("HannWindow", "HammingWindow", "BlackmanWindow")
def window(node):
    size = node.setting(0)
    a, b, c = dict(HannWindow=(0.5, 0.5, 0.0), HammingWindow=(25 / 46, 21 / 46, 0.0), BlackmanWindow=(0.42, 0.5, 0.08))[node.kind]
    angles = node.let(f"linspace<T=f64>(0.0, {2 * math.pi}, {size + node.get('periodic', 1)})[..{size}]")
    return f"({a} - {b} * cos({angles}) + {c} * cos(2.0 * {angles})) as f32"


@operator("Shape")
def shape(node):
    start, end, _ = slice(node.get("start"), node.get("end")).indices(node[0].rank)
    return f"let sizes: Int[{node[0].rank}] = {node[0]}.shape; sizes[{start}..{max(start, end)}]".join("{}")


@operator("Size")
def size(node):
    return f"len(flatten({node[0]}))" if node[0].rank else "1"
