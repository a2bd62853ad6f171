// The operations whose results have sizes that only the elements decide. On `webgpu`, whose elements can only be awaited,
// they give a promise.
import { DeviceError } from "../errors.ts";
import { mode } from "../history.ts";
import { Tensor } from "../tensor.ts";
import { transfer } from "../transfers.ts";
import { define, defineSeveral } from "./define.ts";
import { gather, withPlaces } from "./movement.ts";
import { aTensor } from "./roles.ts";

const places = define("filter", {
  parameters: { x: aTensor, keep: aTensor },
  body: ({ x, keep }, _, { operands }) =>
    operands[0].rank > 0 ? `filter(arange($a0_0) as i64, ${keep})` : `filter(${x}, ${keep})`,
});

/** A copy of `keep`, which is refused just when `filter` would refuse it. */
const checkedMask = define("filter", {
  parameters: { x: aTensor, keep: aTensor },
  body: ({ keep }, call) => `{ let rows = ${call()}; ${keep} }`,
});

const distinct = defineSeveral("unique", { parameters: { x: aTensor }, body: withPlaces });

const mustBeAwaited = (value: unknown): value is Tensor =>
  value instanceof Tensor && value.device === "webgpu" && !mode.trace;

/** The elements as they are at the call, whatever is written to them later. */
async function fetched(tensor: Tensor): Promise<Tensor> {
  const copy = transfer(tensor.detach(), "cpu");
  await copy.read();
  return copy;
}

/** Types do not tell devices apart, so a promise that is used as its result has to say what it is. */
function demandingAwait<Result>(operation: string, promise: Promise<Result>): Promise<Result> {
  const refuse = () => {
    throw new DeviceError(
      `\`${operation}\` gives a promise on \`webgpu\`, since the elements decide a size: \`await\` it`,
    );
  };
  const members = [...Object.getOwnPropertyNames(Tensor.prototype), "shape", "0", "1", Symbol.iterator];
  for (const name of members) if (!(name in promise)) Object.defineProperty(promise, name, { get: refuse });
  return promise;
}

export const selections = {
  /** The rows are gathered by a second operation, which has a derivative since its sizes are known. */
  filter(self: unknown, keep: unknown): Tensor | Promise<Tensor> {
    if (!mustBeAwaited(self)) return gather(self, places(self, keep));
    const [mask, rows] = [fetched(checkedMask(self, keep)), transfer(self, "webgpu")];
    const kept = mask.then((found) => gather(rows, transfer(places(found, found), "webgpu")));
    return demandingAwait("filter", kept);
  },

  unique(self: unknown, ...rest: unknown[]): Tensor[] | Promise<Tensor[]> {
    if (!mustBeAwaited(self)) return distinct(self, ...rest);
    const found = fetched(self).then((copy) => distinct(copy, ...rest).map((part) => transfer(part, "webgpu")));
    return demandingAwait("unique", found);
  },
};
