// An operation on operands of known shapes: all that a call needs, worked out once.

import type { Signature } from "../../abi/signature.ts";
import { isFloat } from "../../base/dtype.ts";
import { present } from "../../base/invariant.ts";
import { showName } from "../../dims/show.ts";
import type { GpuCode } from "../../driver/eager/gpu.ts";
import type { TieredCode } from "../../driver/eager/tiers.ts";
import type { Tree, Wrap } from "../../runtime/executable.ts";
import { type GpuName, type Storage, type StoredTensor, storedTensor } from "../../runtime/storage.ts";
import { copyOn, gpuNamed } from "../devices.ts";
import { failure } from "../errors.ts";
import { type Form, type Kind, pullback, sizesOf } from "./form.ts";
import { type Kernel, kernelOf } from "./kernel.ts";
import { literalSource, resultsOf, variantOf } from "./variant.ts";

export const bitOf = (position: number): bigint => 1n << BigInt(position);

export class Plan {
  /** Whether any result can have a gradient. */
  readonly isDifferentiable: boolean;
  private code: TieredCode | undefined;
  private gpuCode: GpuCode | undefined;
  private sizes: readonly number[] = [];
  private found: Kernel | undefined;
  private needed: readonly boolean[] | undefined;
  private pullbacks: Map<string, Plan> | undefined;

  /**
   * `name` is the operation's, for errors. `results` is undefined if the operands' elements decide a size. `compact` is
   * what runs: the same elements in the same order, perhaps under fewer axes. A plan that `isSpecialised` has a kernel
   * for its own sizes alone. `reach` has for each result a bit for each operand that its gradient goes to; by default all.
   */
  constructor(
    readonly name: string,
    readonly form: Form,
    readonly results: readonly Kind[] | undefined,
    private readonly compact: Form = form,
    private readonly isSpecialised = false,
    private readonly reach?: readonly bigint[],
  ) {
    this.isDifferentiable = results?.some(({ dtype }) => isFloat(dtype)) ?? false;
  }

  private get kernel(): Kernel {
    const { name, compact, results } = this;
    this.found ??= kernelOf(
      this.isSpecialised && results ? literalSource(compact, results) : variantOf(name, compact).source,
    );
    return this.found;
  }

  run<Result>(operands: readonly StoredTensor[], wrap: Wrap<Result>): Tree<Result> {
    const { device } = this.form;
    if (device !== "cpu") return this.runOn(device, operands, wrap);
    const code = this.code ?? this.prepare();
    try {
      return code.run(this.sizes, code.tier === "interp" ? this.compacted(operands) : operands, wrap);
    } catch (fault) {
      throw failure(this.name, fault, this.form.operands);
    }
  }

  private runOn<Result>(device: GpuName, operands: readonly StoredTensor[], wrap: Wrap<Result>): Tree<Result> {
    const explain = (fault: unknown) => failure(this.name, fault, this.form.operands);
    let position = 0;
    const deliver = (storage: Storage, shape: readonly number[]) => {
      const home = this.results?.[position++].device ?? device;
      return wrap(home === device ? storage : copyOn(home, storage), shape);
    };
    try {
      const gpu = gpuNamed(device);
      if (this.gpuCode?.gpu !== gpu) {
        this.gpuCode = this.kernel.codeOn(gpu);
        this.sizes = this.sizesFor(this.gpuCode.signature);
      }
      return this.gpuCode.run(this.sizes, this.compacted(operands), deliver, explain);
    } catch (fault) {
      throw explain(fault);
    }
  }

  /** A processor's code goes by its sizes alone, but the interpreter and a GPU's executor also look at the shapes. */
  private compacted(operands: readonly StoredTensor[]): StoredTensor[] {
    return operands.map(({ storage }, position) => storedTensor(storage, this.compact.operands[position].shape));
  }

  private prepare(): TieredCode {
    const { code } = this.kernel;
    this.sizes = this.sizesFor(code.executable.signature);
    this.code = code;
    return code;
  }

  private sizesFor({ sizes }: Signature): number[] {
    const values = sizesOf(this.compact);
    return sizes.map((size) => present(values.get(showName(size)), `size ${size}`));
  }

  /** Those of the `wanted` operands that a gradient of the `seeded` results goes to. The others get none, not zeros. */
  reached(wanted: readonly number[], seeded: readonly number[]): readonly number[] {
    if (!this.reach) return wanted;
    const bits = this.reachOf(seeded);
    return wanted.filter((position) => (bits & bitOf(position)) !== 0n);
  }

  private reachOf(seeded: readonly number[]): bigint {
    return seeded.reduce((bits, position) => bits | (this.reach?.[position] ?? -1n), 0n);
  }

  /** It takes the operands and then a cotangent for each of the `seeded` results, and gives the `wanted` gradients. */
  pullback(wanted: readonly number[], seeded: readonly number[]): Plan {
    const key = `${wanted};${seeded}`;
    this.pullbacks ??= new Map();
    let plan = this.pullbacks.get(key);
    if (!plan) {
      const { name, form, compact } = this;
      const results = present(this.results, "shapes of a differentiable operation");
      const whole = pullback(form, results, wanted, seeded);
      const merged = compact === form ? whole : pullback(compact, resultsOf(name, compact) ?? [], wanted, seeded);
      const gradients = wanted.map((position) => form.operands[position]);
      const cotangents = -bitOf(form.operands.length);
      const reach = this.reach && wanted.map(() => this.reachOf(seeded) | cotangents);
      plan = new Plan(name, whole, gradients, merged, this.isSpecialised, reach);
      this.pullbacks.set(key, plan);
    }
    return plan;
  }

  /** Whether the results depend on the elements of each operand. A traced function is taken to read them all. */
  get reads(): readonly boolean[] {
    this.needed ??= this.isSpecialised ? this.form.operands.map(() => true) : this.kernel.reads;
    return this.needed;
  }
}
