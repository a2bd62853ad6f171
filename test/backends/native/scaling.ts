// A module written by hand to the calling convention: `(x: f32[N], factor: f32) -> f32[N]`, which fails on a factor of 0.
import { nothing } from "../../../src/abi/effect.ts";
import type { Layout } from "../../../src/abi/layout.ts";
import { handleSlots, headerBytes } from "../../../src/abi/memory.ts";
import type { NativeArtifact, NativeBackend } from "../../../src/backends/native/index.ts";
import { present } from "../../../src/base/invariant.ts";
import { Code } from "../../../src/codegen/loop/code.ts";
import * as e from "../../../src/codegen/loop/expression.ts";
import type { LoopModule } from "../../../src/codegen/loop/ir.ts";
import type { Target } from "../../../src/codegen/target.ts";
import { variable } from "../../../src/dims/dim.ts";
import { nodeEffectHost } from "../../../src/driver/node/effects.ts";
import { Effects } from "../../../src/runtime/effects.ts";
import { entryFunction } from "../../../src/runtime/entry/index.ts";
import { type StoredTensor, storedTensor } from "../../../src/runtime/storage.ts";
import { nowhere } from "../../support/procedures.ts";

const vector: Layout = { kind: "tensor", dtype: "f32", shape: [variable("N")] };

/** Modules with different `biases` differ in their code. */
export function scalingModule(target: Target, bias = 0): LoopModule {
  const code = new Code(target);
  const status = (value: number) => e.constant(e.typeOf("i32"), value);
  code.define("entry", "host", { frame: e.pointerType }, ({ frame }) => {
    const length = code.let(e.convert(e.load("i64", frame, 0), "size"));
    const handle = e.convert(e.load("i64", frame, 1), "pointer");
    const input = code.let(e.convert(e.load("i64", handle, handleSlots.data), "pointer"));
    const factor = code.let(e.convert(e.load("f64", frame, 2), "f32"));
    const block = code.service("allocate", e.convert(e.add(headerBytes, e.multiply(length, 4)), "i64"));
    const lanes = code.lanes("f32");
    const scale = (index: e.Operand, count: e.Operand) => {
      const value = e.add(e.multiply(e.load("f32", input, index, lanes, count), factor), bias);
      code.store("f32", e.offset(block, headerBytes), index, value, count);
    };
    const whole = code.let(e.subtract(length, e.remainder(length, lanes)));
    code.for(0, whole, lanes, (index) => scale(index, lanes));
    code.if(e.less(whole, length), () => scale(whole, e.subtract(length, whole)));
    code.if(e.equal(factor, 0), () => code.return(code.service("effect", status(0))));
    code.store("i64", frame, 0, e.convert(block, "i64"));
    return status(0);
  });
  const parameters = [
    { name: "x", layout: vector },
    { name: "factor", layout: { ...vector, shape: [] } },
  ];
  const signature = { name: "scale", place: nowhere, sizes: ["N"], parameters, requirements: [], result: vector };
  const action = { kind: "fail", pieces: ["the factor is zero"] } as const;
  const effects = [{ action, operands: [], result: nothing, place: nowhere }];
  return { manifest: { signature, effects, frameSlots: 3 }, entry: "entry", functions: code.functions, data: [] };
}

export const effects = new Effects(nodeEffectHost);

export function scaling(
  backend: NativeBackend,
  artifact: NativeArtifact = backend.compile(scalingModule(backend.target)),
) {
  const executable = present(backend.load(artifact, effects), "the library");
  const call = entryFunction({ signature: executable.signature, wrap: storedTensor, select: () => executable });
  // The signature's result is one tensor.
  return call as (x: unknown, factor: number) => StoredTensor;
}
