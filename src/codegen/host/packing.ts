// Packs, before a loop, the weights that its products would otherwise pack on every turn.
import * as dims from "../../dims/dim.ts";
import { dtypeOf, shapeOf } from "../../ir/types.ts";
import { withPackedRight } from "../contraction/index.ts";
import type { Region, Work } from "../plan/host-ir.ts";
import { stridedOf } from "./contractions.ts";
import type { HostFunction } from "./function.ts";

type Contraction = Extract<Work, { kind: "contraction" }>;

const contractionsIn = ({ steps }: Region): Contraction[] =>
  steps.flatMap((step) =>
    step.kind === "contraction" ? step : step.kind === "instruction" ? step.regions.flatMap(contractionsIn) : [],
  );

/** Only a view of a whole tensor is taken, since that can be read whatever conditions stand around the product. */
function canPack(host: HostFunction, work: Contraction): boolean {
  const { instruction, views } = work;
  const [left, right] = instruction.operands.map(shapeOf);
  if (instruction.op.kind !== "dot" || right.length !== 2 || host.packed.has(work)) return false;
  const { source, start, strides } = views[1];
  const isWhole =
    dims.equal(start, 0) &&
    [right, right.toReversed()].some(
      (shape, turned) =>
        dims.equal(dims.product(shape), dims.product(shapeOf(source))) &&
        dims.equal(strides[turned], shape[1]) &&
        dims.equal(strides[1 - turned], 1),
    );
  const sizes = [...left, ...right, ...views[0].strides].flatMap((size) => [...dims.variablesOf(size)]);
  return isWhole && host.hasData(source) && sizes.every((name) => host.sizes.has(name));
}

export function withWeightsPacked(host: HostFunction, body: Region, writeLoop: () => void): void {
  const work = contractionsIn(body).find((each) => canPack(host, each));
  if (!work) {
    writeLoop();
    return;
  }
  const { instruction, views } = work;
  const [[rows, depth], [, columns]] = instruction.operands.map((x) => shapeOf(x).map((size) => host.dim(size)));
  const right = stridedOf(host, views[1]);
  const left = stridedOf(host, views[0], right.pointer);
  const element = dtypeOf(instruction.results[0]) === "f64" ? "f64" : "f32";
  withPackedRight(host, { element, batch: [], rows, depth, columns, left, right }, (panels) => {
    host.packed.set(work, panels);
    withWeightsPacked(host, body, writeLoop);
  });
}
