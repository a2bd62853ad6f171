// A trained network as an ONNX file. The numbers of fields and of types are those of `onnx.proto`.
import { PbfWriter } from "pbf";
import { bytesOf } from "../../base/bytes.ts";
import { present } from "../../base/invariant.ts";
import type { Activation } from "../graph.ts";
import { type Job, type Layer, layersOf } from "../job.ts";

/** The oldest versions that every maintained runtime reads. */
const [irVersion, operatorSet] = [8, 17];

const floatElement = 1;
const attributeKinds = { float: 1, integer: 2 } as const;

/** A protobuf message: each field's number and value. A `bigint` is an integer, and a `number` a float. */
type Message = readonly (readonly [field: number, value: bigint | number | string | Uint8Array | Message])[];

function writeMessage(message: Message, writer: PbfWriter): void {
  for (const [field, value] of message) {
    if (typeof value === "bigint") writer.writeVarintField(field, Number(value));
    else if (typeof value === "number") writer.writeFloatField(field, value);
    else if (typeof value === "string") writer.writeStringField(field, value);
    else if (value instanceof Uint8Array) writer.writeBytesField(field, value);
    else writer.writeMessage(field, writeMessage, value);
  }
}

const repeated = <T>(field: number, values: readonly T[]) => values.map((value) => [field, value] as const);

const tensorProto = (name: string, shape: readonly number[], data: Float32Array): Message => [
  ...repeated(1, shape.map(BigInt)),
  [2, BigInt(floatElement)],
  [8, name],
  [9, bytesOf(data)],
];

/** A matrix with any number of rows. */
function valueInfoProto(name: string, width: number): Message {
  const shape = repeated<Message>(1, [[[2, "batch"]], [[1, BigInt(width)]]]);
  const tensorType: Message = [
    [1, BigInt(floatElement)],
    [2, shape],
  ];
  return [
    [1, name],
    [2, [[1, tensorType]]],
  ];
}

const attributeProto = ([name, value]: readonly [string, bigint | number]): Message => [
  [1, name],
  [typeof value === "number" ? 2 : 3, value],
  [20, BigInt(typeof value === "number" ? attributeKinds.float : attributeKinds.integer)],
];

interface Node {
  readonly operator: string;
  readonly inputs: readonly string[];
  readonly output: string;
  readonly attributes: Readonly<Record<string, bigint | number>>;
}

const nodeProto = ({ operator, inputs, output, attributes }: Node): Message => [
  ...repeated(1, inputs),
  [2, output],
  [3, output],
  [4, operator],
  ...repeated(5, Object.entries(attributes).map(attributeProto)),
];

/** Each method gives the name of the value that it adds. */
class GraphBuilder {
  readonly nodes: Node[] = [];
  readonly initializers = new Map<string, Message>();

  constructor(private readonly weights: ReadonlyMap<string, Float32Array>) {}

  weight(name: string, shape: readonly number[]): string {
    this.initializers.set(name, tensorProto(name, shape, present(this.weights.get(name), `the tensor ${name}`)));
    return name;
  }

  constant(name: string, value: number): string {
    this.initializers.set(name, tensorProto(name, [], Float32Array.of(value)));
    return name;
  }

  node(operator: string, inputs: readonly string[], attributes: Node["attributes"] = {}): string {
    const output = `${operator.toLowerCase()}_${this.nodes.length}`;
    this.nodes.push({ operator, inputs, output, attributes });
    return output;
  }
}

const activations: Readonly<Record<Activation, (graph: GraphBuilder, x: string) => string>> = {
  linear: (_, x) => x,
  relu: (graph, x) => graph.node("Relu", [x]),
  leaky_relu: (graph, x) => graph.node("LeakyRelu", [x], { alpha: 0.01 }),
  // The `Gelu` operator needs a newer operator set.
  gelu(graph, x) {
    const erf = graph.node("Erf", [graph.node("Div", [x, graph.constant("root_two", Math.SQRT2)])]);
    const doubled = graph.node("Mul", [x, graph.node("Add", [erf, graph.constant("one", 1)])]);
    return graph.node("Mul", [doubled, graph.constant("half", 0.5)]);
  },
  tanh: (graph, x) => graph.node("Tanh", [x]),
  sigmoid: (graph, x) => graph.node("Sigmoid", [x]),
  softmax: (graph, x) => graph.node("Softmax", [x], { axis: 1n }),
  log_softmax: (graph, x) => graph.node("LogSoftmax", [x], { axis: 1n }),
};

function addLayer(graph: GraphBuilder, x: string, layer: Layer): string {
  switch (layer.kind) {
    case "dense": {
      const weight = graph.weight(`${layer.name}.weight`, [layer.outputs, layer.inputs]);
      const bias = graph.weight(`${layer.name}.bias`, [layer.outputs]);
      return activations[layer.activation](graph, graph.node("Gemm", [x, weight, bias], { transB: 1n }));
    }
    case "batchnorm": {
      const parts = ["weight", "bias", "running_mean", "running_var"];
      const tensors = parts.map((part) => graph.weight(`${layer.name}.${part}`, [layer.width]));
      return graph.node("BatchNormalization", [x, ...tensors], { epsilon: 1e-5 });
    }
    case "dropout":
      return x;
  }
}

/** The file takes encoded rows as `input`, and gives the last layer's values as `output`. */
export function onnxBytes(
  job: Job,
  width: number,
  weights: ReadonlyMap<string, Float32Array>,
  metadata: Readonly<Record<string, string>> = {},
): Uint8Array {
  const graph = new GraphBuilder(weights);
  const result = layersOf(job.graph, width).reduce((x, layer) => addLayer(graph, x, layer), "input");
  const nodes = graph.nodes.map((node) => (node.output === result ? { ...node, output: "output" } : node));
  const graphProto: Message = [
    ...repeated(1, nodes.map(nodeProto)),
    [2, job.graph.name],
    ...repeated(5, [...graph.initializers.values()]),
    [11, valueInfoProto("input", width)],
    [12, valueInfoProto("output", job.outputs)],
  ];
  const properties = Object.entries(metadata).map(([key, value]): Message => [...repeated(1, [key]), [2, value]]);
  const modelProto: Message = [
    [1, BigInt(irVersion)],
    [2, "quoin"],
    [7, graphProto],
    [8, [[2, BigInt(operatorSet)]]],
    ...repeated(14, properties),
  ];
  const writer = new PbfWriter();
  writeMessage(modelProto, writer);
  return writer.finish();
}
