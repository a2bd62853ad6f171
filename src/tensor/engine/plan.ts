// An operation on operands of known shapes: all that a call needs, worked out once.
import { isFloat } from "../../base/dtype.ts";
import { present } from "../../base/invariant.ts";
import { showName } from "../../dims/show.ts";
import type { TieredCode } from "../../driver/tiers.ts";
import { RuntimeError } from "../../runtime/error.ts";
import type { Tree, Wrap } from "../../runtime/executable.ts";
import { type StoredTensor, storedTensor } from "../../runtime/storage.ts";
import { failure } from "../errors.ts";
import { type Form, type Kind, pullback, sizesOf } from "./form.ts";
import { type Kernel, kernelOf } from "./kernel.ts";
import { literalSource, resultsOf, variantOf } from "./variant.ts";

export class Plan {
  /** Whether any result can have a gradient. */
  readonly isDifferentiable: boolean;
  private code: TieredCode | undefined;
  private sizes: readonly number[] = [];
  private found: Kernel | undefined;
  private needed: readonly boolean[] | undefined;
  private pullbacks: Map<string, Plan> | undefined;

  /**
   * `name` is the operation's, for errors. `results` is undefined if the operands' elements decide a size. `compact` is
   * what runs: the same elements in the same order, perhaps under fewer axes. A plan that `isSpecialised` has a kernel
   * for its own sizes alone.
   */
  constructor(
    readonly name: string,
    readonly form: Form,
    readonly results: readonly Kind[] | undefined,
    private readonly compact: Form = form,
    private readonly isSpecialised = false,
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
    const code = this.code ?? this.prepare();
    try {
      return code.run(this.sizes, code.tier === "interp" ? this.compacted(operands) : operands, wrap);
    } catch (fault) {
      throw fault instanceof RuntimeError ? failure(this.name, fault, this.form.operands) : fault;
    }
  }

  /** Compiled code goes by its sizes alone, but the interpreter also checks the shapes. */
  private compacted(operands: readonly StoredTensor[]): StoredTensor[] {
    return operands.map(({ storage }, position) => storedTensor(storage, this.compact.operands[position].shape));
  }

  private prepare(): TieredCode {
    const { code } = this.kernel;
    const values = sizesOf(this.compact);
    this.sizes = code.executable.signature.sizes.map((size) => present(values.get(showName(size)), `size ${size}`));
    this.code = code;
    return code;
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
      plan = new Plan(name, whole, gradients, merged, this.isSpecialised);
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
