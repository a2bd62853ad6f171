// Reads a `model` block into a graph, whose types are still to be inferred.
import { activations, BatchNorm1dOp, DropoutOp, type Graph, InputOp, LinearOp, type Op } from "../graph.ts";
import type { Log } from "../log.ts";
import type { Block, LayerLine, Line, Word } from "../syntax/tree.ts";
import { belowOne, oneOf, textOf, whole } from "./values.ts";

const width = whole(1, 2 ** 24);
const activation = oneOf("activation", activations);

interface LayerForm {
  readonly example: string;
  readonly values: readonly [least: number, most: number];
  read(line: LayerLine, log: Log): Op | undefined;
}

const forms: Readonly<Record<string, LayerForm>> = {
  input: {
    example: "`input 10` or `input auto`",
    values: [1, 1],
    read({ values: [written], span }, log) {
      log.guide?.choices("width", written.span, ["auto"]);
      const size = textOf(written) === "auto" ? null : width(written, "the size of `input`, unless it is `auto`,", log);
      return size === undefined ? undefined : new InputOp(span, size);
    },
  },
  dense: {
    example: "`dense 32` or `dense 32 relu`",
    values: [1, 2],
    read({ values, span }, log) {
      const size = width(values[0], "the size of `dense`", log);
      const chosen = values.length > 1 ? activation(values[1], "the activation", log) : "linear";
      return size && chosen ? new LinearOp(span, size, chosen) : undefined;
    },
  },
  dropout: {
    example: "`dropout 0.1`",
    values: [1, 1],
    read({ values: [written], span }, log) {
      const rate = belowOne(written, "the rate of `dropout`", log);
      return rate === undefined ? undefined : new DropoutOp(span, rate);
    },
  },
  batchnorm: {
    example: "`batchnorm` or `batchnorm 32`",
    values: [0, 1],
    read({ values, span }, log) {
      const size = values.length > 0 ? width(values[0], "the size of `batchnorm`", log) : null;
      return size === undefined ? undefined : new BatchNorm1dOp(span, size);
    },
  },
};

function readLayer(line: Line, log: Log): Op | undefined {
  const { text, span } = line.key;
  log.guide?.choices("layer", span, Object.keys(forms));
  if (activations.some((name) => name === text)) {
    return log.report("E1702", span, `\`${text}\` is an activation, not a layer`, `help: write \`dense 32 ${text}\``);
  }
  if (!Object.hasOwn(forms, text)) return log.unknown("layer", text, span, Object.keys(forms));
  const { example, values, read } = forms[text];
  const written = line.kind === "layer" ? line.values : [line.value];
  if (line.kind === "layer" && written.length >= values[0] && written.length <= values[1]) return read(line, log);
  if (written.some(({ kind }) => kind === "invalid")) return undefined;
  return log.report("E1701", line.span, `this layer is written as ${example}`);
}

export function readModel({ lines, span }: Block, name: Word, log: Log): Graph | undefined {
  if (lines.length === 0) return log.report("E1704", span, "this model has no layers");
  const ops = lines.map((line) => readLayer(line, log));
  if (!ops.every((op) => op !== undefined)) return undefined;
  return { name: name.text, span: name.span, ops, inputType: null, outputType: null };
}
