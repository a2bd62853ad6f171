// What the network's source does that PyTorch's steps cannot show: its first weights, and its precision.
import { expect, test } from "vitest";
import { compileToIr, parseText } from "../../src/model/index.ts";
import { jobOf } from "../../src/model/job.ts";
import { networkSource } from "../../src/model/write/network.ts";
import { runSource } from "../support/programs.ts";
import { modelFile, type Parts } from "./model-file.ts";

async function printedBy(parts: Parts, statements: string): Promise<number[]> {
  const job = jobOf(compileToIr(parseText(modelFile(parts))));
  const text = networkSource(job, job.inputs) + statements;
  const { printed, stopped } = await runSource({ path: "net.qn", text }, { backend: "wasm" });
  expect(stopped).toBeUndefined();
  return printed.trim().split(" ").map(Number);
}

test("first weights are uniform within one over the root of the inputs", async () => {
  const statements = "let w = init(key(3)).dense1.weight; print(min(w), max(w), variance(w));";
  const [least, most, variance] = await printedBy({ layers: ["input 100", "dense 200"] }, statements);
  expect([least, most, variance]).toEqual([
    expect.closeTo(-0.1, 3),
    expect.closeTo(0.1, 3),
    expect.closeTo(0.01 / 3, 3),
  ]);
});

// `bf16` keeps 7 bits after the point, and `f16` 10.
test.each([
  ["fp32", 1 + 2 ** -9 + 2 ** -13],
  ["fp16", 1 + 2 ** -9],
  ["bf16", 1],
])("precision %s rounds while training, and not in evaluation", async (precision, rounded) => {
  const weight = 1 + 2 ** -9 + 2 ** -13;
  const statements = `let net = Net { dense1: Dense { weight: [[${weight}]], bias: [0.0] } };
    print(sum(forward_training(net, [[1.0]], key(0)).0), sum(forward(net, [[1.0]])));`;
  const found = await printedBy({ layers: ["input 1", "dense 1"], train: { precision } }, statements);
  expect(found.map(Math.fround)).toEqual([rounded, weight]);
});

test("Adam moves no bias that a batch norm cancels, and every other by its rate", async () => {
  const layers = ["input 2", "dense 8 tanh", "batchnorm", "dense 8 linear", "batchnorm", "dense 1"];
  const names = ["dense1", "batchnorm1", "dense2", "batchnorm2", "dense3"];
  const statements = `let net = init(key(1));
    let (x, y) = (uniform(key(2), [7, 2], -1.0, 1.0), uniform(key(3), [7, 1], 1.0, 2.0));
    let next = step(net, init_optimizer(net), x, y, 0, 0, 1, key(0)).0;
    print(${names.map((name) => `max(abs(next.${name}.bias - net.${name}.bias))`).join(", ")});`;
  const rate = expect.closeTo(0.01, 5);
  const moves = await printedBy({ layers, train: { optimizer: "adam(lr=0.01)" } }, statements);
  expect(moves).toEqual([rate, 0, 0, rate, rate]);
});
