// The types of the functions that are not methods.
import type { DType } from "../../base/dtype.ts";
import type { DTypeName, Nested, Scalar } from "../elements.ts";
import type { TensorOptions } from "../tensor.ts";
import type {
  Amount,
  DTypeOf,
  DTypeOfData,
  Indices,
  KindOf,
  Operand,
  Option,
  Optional,
  Promoted,
  Setting,
  ShapeOf,
  ShapeOfData,
  ShapesOf,
  Together,
} from "./arguments.ts";
import type { Plain, Without } from "./axes.ts";
import type { Copied, Floating, Named, Promote, Usual } from "./elements.ts";
import type { AllThree } from "./elementwise-methods.ts";
import type { Check, Gradual, Settled, Shape } from "./gradual.ts";
import type { Labels } from "./layer-methods.ts";
import type { Append } from "./layers.ts";
import type { Einsum } from "./patterns.ts";
import type { AxisGiven, AxisIn } from "./shape-methods.ts";
import type { Concat, Created, Equal, Matmul, Sharded, Stack } from "./shapes.ts";
import type { Tensor } from "./tensor.ts";

/** The source of random numbers. The same key always gives the same ones. */
export interface Key {
  readonly high: Tensor<[], "i32">;
  readonly low: Tensor<[], "i32">;
}

export interface AdamState<P> {
  readonly step: Tensor<[], "i32">;
  readonly m: P;
  readonly v: P;
}

type NoOptions = Record<never, never>;

type Chosen<Options, Otherwise = "f32"> = Named<Option<Options, "dtype", Otherwise>>;

type Creation = <const S extends Shape, const Given extends readonly [options?: DTypeName | TensorOptions]>(
  shape: S & Check<Created<S>>,
  ...given: Given
) => Tensor<Settled<Created<S>>, Named<Given extends readonly [infer Name extends string] ? Name : Chosen<Given[0]>>>;

/** The element type of tensors that are joined. */
type Joined<Parts extends readonly unknown[]> = Gradual<
  Parts extends readonly [infer First, infer Second, ...infer Rest]
    ? Copied<DTypeOf<First>, Joined<[Second, ...Rest]>>
    : DTypeOf<Parts[number]>,
  DType
>;

type Arithmetic = <A extends Operand, B extends Operand>(
  a: A,
  b: B & Check<Together<A, B>>,
) => Tensor<Settled<Together<A, B>>, Promoted<A, B>>;

type Loss<Settings extends unknown[] = []> = <T extends Tensor, U extends Tensor>(
  prediction: T,
  target: U & Check<Equal<ShapeOf<T>, ShapeOf<U>, []>>,
  ...settings: Settings
) => Tensor<[], Floating<Promoted<T, U>>>;

type LabelLoss = <T extends Tensor, const Ids extends Indices>(
  scores: T,
  labels: Labels<T, Ids>,
) => Tensor<[], Floating<DTypeOf<T>>>;

interface AdamOptions {
  lr?: Amount;
  beta1?: Amount;
  beta2?: Amount;
  eps?: Amount;
}

/** The states of a loop are tensors, or arrays and objects of them. */
type State<T> = T extends Scalar ? Tensor : T;

/** The same nest, with nothing known of its shapes. */
type Loosened<T> = T extends Tensor ? Tensor<Shape, DTypeOf<T>> : { [Name in keyof T]: Loosened<T[Name]> };

/** Parameters whose types are not written are tensors. */
type Tensors = Tensor[];

export interface Functions {
  /** Takes its shape from the nesting of `data`. By default numbers give `f32`, bigints `i64` and booleans `bool`. */
  tensor<const Data extends Nested<Scalar | ArrayLike<Scalar>>, const Options extends TensorOptions = NoOptions>(
    data: Data & Check<ShapeOfData<Data>>,
    options?: Options,
  ): Tensor<Settled<ShapeOfData<Data>>, Chosen<Options, DTypeOfData<Data>>>;
  zeros: Creation;
  ones: Creation;
  full<const S extends Shape, Value extends Scalar, const Options extends TensorOptions = NoOptions>(
    shape: S & Check<Created<S>>,
    value: Value,
    options?: Options,
  ): Tensor<Settled<Created<S>>, Chosen<Options, Usual<Value>>>;
  eye<N extends number, const Options extends TensorOptions = NoOptions>(
    n: N,
    options?: Options,
  ): Tensor<[N, N], Chosen<Options>>;
  /** `n` evenly spaced values from `a` to `b`, both included. */
  linspace<N extends number, const Options extends TensorOptions = NoOptions>(
    a: number,
    b: number,
    n: N,
    options?: Options,
  ): Tensor<[N], Chosen<Options>>;
  /** `0, 1, …, n - 1`, as `i64` by default. */
  arange<N extends number, const Options extends TensorOptions = NoOptions>(
    n: N,
    options?: Options,
  ): Tensor<[N], Chosen<Options, "i64">>;
  zerosLike<P>(tree: P): P;

  concat<
    const Parts extends readonly Tensor[],
    const Given extends AxisGiven,
    Outcome = Concat<ShapesOf<Parts>, AxisIn<Given>>,
  >(parts: Parts & Check<Outcome>, ...given: Given): Tensor<Settled<Outcome>, Joined<Parts>>;
  stack<
    const Parts extends readonly Tensor[],
    const Given extends AxisGiven,
    Outcome = Stack<ShapesOf<Parts>, AxisIn<Given>>,
  >(parts: Parts & Check<Outcome>, ...given: Given): Tensor<Settled<Outcome>, Joined<Parts>>;
  einsum<Pattern extends string, Operands extends readonly Tensor[], Outcome = Einsum<Pattern, ShapesOf<Operands>>>(
    pattern: Pattern & Check<Outcome>,
    ...operands: Operands
  ): Tensor<Settled<Outcome>, Promote<Joined<Operands>, Joined<Operands>>>;
  matmul<A extends Tensor, B extends Tensor, Outcome = Matmul<ShapeOf<A>, ShapeOf<B>>>(
    a: A,
    b: B & Check<Outcome>,
  ): Tensor<Settled<Outcome>, Promoted<A, B>>;
  select<T extends Operand, A extends Operand, B extends Operand>(
    condition: T,
    a: A & Check<Together<T, A>>,
    b: B & Check<AllThree<T, A, B>>,
  ): Tensor<Settled<AllThree<T, A, B>>, Copied<KindOf<A>, KindOf<B>>>;
  minimum: Arithmetic;
  maximum: Arithmetic;
  pow: Arithmetic;

  mse: Loss;
  mae: Loss;
  huber: Loss<[delta?: Amount | { delta?: Amount }]>;
  bce: Loss;
  bceWithLogits: Loss;
  crossEntropy: LabelLoss;
  nll: LabelLoss;
  accuracy<T extends Tensor, const Ids extends Indices>(scores: T, labels: Labels<T, Ids>): Tensor<[], "f32">;

  key(seed: number | bigint | Tensor): Key;
  /** Two keys that are independent of each other and of this one. */
  splitKey(key: Key): [Key, Key];
  /** An independent key for each `i`, such as a step's number. */
  foldIn(key: Key, i: number | bigint | Tensor): Key;
  /** From 0 up to 1 by default. */
  uniform<
    const S extends Shape,
    const Given extends Optional<[low: Amount, high: Amount], TensorOptions & { low?: Amount; high?: Amount }>,
  >(
    key: Key,
    shape: S & Check<Created<S>>,
    ...given: Given
  ): Tensor<Settled<Created<S>>, Named<Setting<Given, "none", "dtype", "f32">>>;
  normal<const S extends Shape, const Options extends TensorOptions = NoOptions>(
    key: Key,
    shape: S & Check<Created<S>>,
    options?: Options,
  ): Tensor<Settled<Created<S>>, Chosen<Options>>;
  /** Whole numbers from 0 up to `n`. */
  randint<const S extends Shape, const Options extends TensorOptions = NoOptions>(
    key: Key,
    shape: S & Check<Created<S>>,
    n: number,
    options?: Options,
  ): Tensor<Settled<Created<S>>, Chosen<Options, "i64">>;
  permutation<N extends number, const Options extends TensorOptions = NoOptions>(
    key: Key,
    n: N,
    options?: Options,
  ): Tensor<[N], Chosen<Options, "i64">>;
  /** One choice from each row, with the probabilities `softmax(logits)`. */
  categorical<T extends Tensor, Outcome = Without<ShapeOf<T>, -1>>(
    key: Key,
    logits: T & Check<Outcome>,
  ): Tensor<Settled<Outcome>, "i64">;
  dropout<T extends Tensor>(key: Key, x: T, rate: Amount): Tensor<ShapeOf<T>, Floating<DTypeOf<T>>>;

  /** `params` is any nest of tensors. Like the other optimisers, this gives new tensors and changes none. */
  sgd<P>(params: P, grads: P, lr: Amount): P;
  sgdMomentum<P>(
    params: P,
    grads: P,
    velocity: P,
    lr: Amount,
    momentum?: Amount | { momentum?: Amount },
  ): [params: P, velocity: P];
  adamInit<P>(params: P): AdamState<P>;
  adam<P>(
    params: P,
    grads: P,
    state: AdamState<P>,
    ...given: Optional<[lr: Amount, beta1: Amount, beta2: Amount, eps: Amount], AdamOptions>
  ): [params: P, state: AdamState<P>];
  adamw<P>(
    params: P,
    grads: P,
    state: AdamState<P>,
    ...given: Optional<
      [lr: Amount, beta1: Amount, beta2: Amount, eps: Amount, weightDecay: Amount],
      AdamOptions & { weightDecay?: Amount }
    >
  ): [params: P, state: AdamState<P>];
  clipGradNorm<P>(grads: P, limit: Amount): P;
  /** Applies `f` to the float tensors at each place of the trees. */
  treeMap<P>(f: (...leaves: Tensors) => Tensor, tree: P, ...others: P[]): P;
  stopGradient<P>(tree: P): P;

  /** 1, unless an MPI launcher started this program. */
  processCount(): number;
  processIndex(): number;
  /** Each tensor and each number of a nest, summed over all processes. */
  allSum(value: number): number;
  allSum<P>(tree: P): P;
  allMean(value: number): number;
  allMean<P>(tree: P): P;
  /** The tensors, numbers, strings and booleans that process 0 has in this nest. */
  fromFirst<P>(tree: P): P;
  barrier(): void;
  /** This process's share of the rows. */
  shard<X extends Tensor>(x: X): Tensor<Sharded<ShapeOf<X>>, DTypeOf<X>>;

  /** A text with a value in the place of each `{}`, or with three decimals of it for `{:.3}`. */
  format(pattern: string, ...values: unknown[]): string;
  /** The UTF-8 bytes of a text. */
  bytes(text: string): Tensor<[number], "u8">;
  text(bytes: Tensor<[number], "u8">): string;
  /** Writes its arguments on one line, as the language shows them. Of several processes, only the first does. */
  print(...values: unknown[]): void;
  printI32(x: number | bigint | Tensor<[]>): void;
  /** With six decimals. */
  printF32(x: number | Tensor<[]>): void;
  printStr(text: string): void;
  /** `print` that does not end the line. */
  write(...values: unknown[]): void;
  /** A bar on a terminal's standard error, else a line now and then. */
  progress(done: number, total: number, note?: string): void;
  /** Throws a `RuntimeError` unless the condition holds. */
  assert(condition: boolean | Tensor<[], "bool">, message?: string): void;
  exists(path: string): boolean;
  /** Whether a file of named tensors holds this one. */
  hasTensor(path: string, name: string): boolean;
  /** Seconds since some fixed moment. */
  clock(): number;

  /** `f` is traced once, on a scalar for each axis. */
  tabulate<const Sizes extends number | Shape, U extends Operand>(
    sizes: Sizes,
    f: (...place: Tensor<[], "i64">[]) => U,
    options?: Pick<TensorOptions, "device">,
  ): Tensor<Settled<Append<Sizes extends number ? [Sizes] : Plain<Sizes>, ShapeOf<U>>>, DTypeOf<U>>;
  fold<T>(init: T, f: (state: State<T>, row: Tensor) => State<T>, rows: Tensor): State<T>;
  scan(init: Operand, f: (state: Tensor, row: Tensor) => Tensor, rows: Tensor): Tensor;
  iterate<T>(n: number, init: T, f: (state: State<T>) => State<T>): State<T>;
  /** Asks `done` before each step, and takes at most `max`. */
  iterateUntil<T>(
    init: T,
    step: (state: State<T>) => State<T>,
    done: (state: State<T>) => Tensor | boolean,
    max: number,
  ): State<T>;

  /** Traces `f` and compiles it as one fused program. */
  jit<Given extends unknown[] = Tensors, Result = Tensor>(f: (...given: Given) => Result): (...given: Given) => Result;
  /** The derivative of `f` by its first argument, which is a tensor or any nest of them. */
  grad<X = Tensor, Rest extends unknown[] = Tensors>(f: (x: X, ...rest: Rest) => Tensor): (x: X, ...rest: Rest) => X;
  valueAndGrad<X = Tensor, Rest extends unknown[] = Tensors, Result = Tensor>(
    f: (x: X, ...rest: Rest) => Result,
  ): (x: X, ...rest: Rest) => [value: Result, grad: X];
  vjp<X, Y>(f: (x: X) => Y, x: X, cotangent: Y): [value: Y, pulled: X];
  jvp<X, Y>(f: (x: X) => Y, x: X, tangent: X): [value: Y, pushed: Y];
  /** `f` over the first axis of each argument. */
  vmap<Result = Tensor>(f: (...items: Tensors) => Result): (...batches: Tensors) => Loosened<Result>;
  /** Runs `f` and records nothing for `backward`. */
  noGrad<Result>(f: () => Result): Result;
}
