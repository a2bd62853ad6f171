// A trained network, ready to answer.
import { ShapeError } from "../../base/shape-error.ts";
import { DataError } from "../../data/source.ts";
import { CompileError } from "../../driver/errors.ts";
import type { Host } from "../../driver/host.ts";
import { Effects } from "../../runtime/effects.ts";
import type { Value } from "../../runtime/value.ts";
import { totalWidth } from "../encode/encoding.ts";
import { type Job, jobOf } from "../job.ts";
import { loadModule } from "../pipeline.ts";
import { asTensor, compileSource, fetched, openFor, parameterCount, placed, type Where } from "../train/compiled.ts";
import { networkSource } from "../write/network.ts";
import type { Manifest } from "./manifest.ts";

/** A run folder holds no code: its layers go through the parser and the shape rules again. Throws a `DataError`. */
export function jobOfRun(host: Host, { recipe, encoding: { features, target } }: Manifest): Job {
  const text = `dataset Data:
    source = csv("data.csv")
    target = "target"
model Net:
${recipe.layers.map((line) => `    ${line}`).join("\n")}
train:
    model = Net
    data = Data
    loss = ${recipe.loss}
    optimizer = sgd(lr=1)
    epochs = 1
    batch = 2
`;
  let job: Job;
  try {
    job = jobOf(loadModule(host, { path: "<run>", text }));
  } catch (fault) {
    throw fault instanceof CompileError ? new DataError(`it is damaged: ${fault.found[0].message}`) : fault;
  }
  const fits =
    target.kind === "numbers"
      ? target.columns.length === job.outputs
      : job.task !== "regression" && target.classes.length >= 2 && target.classes.length <= Math.max(2, job.outputs);
  if (!fits || job.inputs !== totalWidth(features))
    throw new DataError("it is damaged: its encoding does not fit its layers");
  return job;
}

/** Bounds the memory that a layer's outputs take, however many rows there are. */
const rowsPerCall = 4096;

/** The outputs for `count` rows, whose inputs are asked for a block at a time. Weights that do not fit are a `DataError`. */
export async function outputsOf(
  host: Host,
  where: Where,
  { job, width, net }: { readonly job: Job; readonly width: number; readonly net: Value },
  count: number,
  inputsOf: (start: number, end: number) => Float32Array,
): Promise<Float32Array> {
  const backend = await openFor(host, where, 2 * parameterCount(job, width) * count);
  const forward = (await compileSource(host, backend, networkSource(job, width), new Effects(host)))("forward");
  const weights = placed(backend, net);
  const outputs = new Float32Array(count * job.outputs);
  for (let start = 0; start < count; start += rowsPerCall) {
    const end = Math.min(count, start + rowsPerCall);
    try {
      const inputs = { dtype: "f32", shape: [end - start, width], data: inputsOf(start, end) };
      const { data } = asTensor(await fetched(await forward(weights, inputs)));
      if (data instanceof Float32Array) outputs.set(data, start * job.outputs);
    } catch (fault) {
      throw fault instanceof ShapeError ? new DataError(`it does not fit the model's layers: ${fault.message}`) : fault;
    }
  }
  return outputs;
}
