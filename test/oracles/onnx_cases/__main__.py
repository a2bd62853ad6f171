"""Translates the operator cases that the `onnx` package ships into Quoin: python -m onnx_cases FOLDER"""
import pathlib
import re
import warnings

import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from suite import Suite, is_wanted

from . import elementwise, layers, movement, reductions, windows  # noqa: F401
from .node import Node, NotApplicable, Operand, element_type, translations, unless

DATA = pathlib.Path(onnx.__file__).parent / "backend/test/data"
FOLDERS = ("node", "pytorch-converted", "pytorch-operator")

#: The script that wrote this case's data used a setting that it left out of the model.
MISSING_ATTRIBUTES = {"node/test_adam_multiple": dict(epsilon=1e-2)}

warnings.simplefilter("ignore")
suite = Suite()


def attribute_value(attribute):
    value = helper.get_attribute_value(attribute)
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    return value.decode() if isinstance(value, bytes) else value


def read_values(folder, role, declared):
    unless(all(value.type.HasField("tensor_type") for value in declared), "a sequence or an optional value")
    return {value.name: numpy_helper.to_array(onnx.load_tensor(folder / f"test_data_set_0/{role}_{k}.pb"))
            for k, value in enumerate(declared)}


def translate(model, given, values):
    """The body of a function whose parameters are the `given` values."""
    version = max((entry.version for entry in model.opset_import if not entry.domain), default=0)
    operands = {name: Operand(f"x{k}", value) for k, (name, value) in enumerate(given.items())}
    statements = []
    for node in model.graph.node:
        attributes = {attribute.name: attribute_value(attribute) for attribute in node.attribute}
        inputs = [operands[name] if name else None for name in node.input]
        view = Node(node.op_type, version, attributes, inputs, len(node.output), statements)
        results = translations[node.op_type](view)
        results = results if isinstance(results, list) else [results]
        assert len(results) >= len(node.output), node.op_type
        for name, result in zip(node.output, results):
            if name:
                # Quoin computes 16-bit floats as `f32`, and has types of its own for indices and for totals.
                dtype = element_type(values[name])
                operands[name] = Operand(view.let(result if dtype in ("f32", "f64") else f"({result}) as {dtype}"), values[name])
    return " ".join([*statements, f"({''.join(f'{operands[value.name]},' for value in model.graph.output)})"])


def add(folder, name):
    model = onnx.load(folder / "model.onnx")
    graph = model.graph
    graph.node[0].attribute.extend(helper.make_attribute(*each) for each in MISSING_ATTRIBUTES.get(name, {}).items())
    for node in graph.node:
        unless(node.op_type in translations, f"an operator with no counterpart: {node.op_type}")
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    inputs = read_values(folder, "input", [value for value in graph.input if value.name not in weights])
    outputs = read_values(folder, "output", graph.output)
    given = inputs | weights
    types = [Operand("", value).type for value in (*given.values(), *outputs.values())]
    # A graph of several nodes computes shapes and axes, which the translation must know.
    between = ReferenceEvaluator(model).run(None, inputs, intermediate=True) if len(graph.node) > 1 else {}
    body = translate(model, given, between | outputs)

    def expected(value):
        """With the tolerances of ONNX's own runner."""
        dtype = element_type(value)
        is_float = "f" in dtype
        return suite.tensor(value, dtype, relative=is_float * (2**-6 if dtype == "bf16" else 1e-3), absolute=is_float * 1e-7)

    sample = dict(label="its data", inputs=[suite.tensor(value, element_type(value)) for value in given.values()],
                  expected=[expected(value) for value in outputs.values()])
    parameters = {f"x{k}": type for k, type in enumerate(types[:len(given)])}
    # The sizes of results are compared when they have run, since the elements may decide them.
    result = f"({''.join(re.sub(r'(?<=[ [])[0-9]+', '?', type) + ',' for type in types[len(given):])})"
    suite.add("expanded" if "_expanded" in name else "operators", name, parameters, result, body, [sample])


excluded = {}
for folder in (folder for kind in FOLDERS for folder in sorted((DATA / kind).iterdir())):
    name = f"{folder.parent.name}/{folder.name}"
    try:
        if is_wanted(name):
            add(folder, name)
    except NotApplicable as reason:
        excluded[name] = str(reason)
    except Exception as error:
        raise RuntimeError(name) from error
suite.close(version=re.match(r"\d+\.\d+", onnx.__version__)[0], excluded=excluded)
