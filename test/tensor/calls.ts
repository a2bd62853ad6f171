// One call of each library function, in JavaScript and in the language. They are text, so that they can be both run
// and given to `tsc`.
import * as quoin from "../../src/index.ts";

// These tests make hundreds of kernels and run each once: none is worth a C compiler's time.
process.env.QUOIN_BACKEND ??= "wasm";

/** How each operand is made, and its type in the language. */
export const operands: Readonly<Record<string, readonly [made: string, type: string]>> = {
  a: ["q.normal(q.key(1), [2, 3])", "f32[2, 3]"],
  b: ["q.normal(q.key(2), [2, 3])", "f32[2, 3]"],
  p: ["q.uniform(q.key(3), [2, 3], 0.1, 0.9)", "f32[2, 3]"],
  v: ["q.normal(q.key(4), [3])", "f32[3]"],
  u: ["q.uniform(q.key(5), [3], 0.5, 1.5)", "f32[3]"],
  w: ["q.normal(q.key(6), [4, 3])", "f32[4, 3]"],
  c: ["q.normal(q.key(7), [4])", "f32[4]"],
  cube: ["q.normal(q.key(8), [2, 3, 4])", "f32[2, 3, 4]"],
  tall: ["q.normal(q.key(9), [2, 4, 5])", "f32[2, 4, 5]"],
  image: ["q.normal(q.key(10), [2, 3, 6, 5])", "f32[2, 3, 6, 5]"],
  keys: ["q.normal(q.key(11), [2, 1, 7, 5])", "f32[2, 1, 7, 5]"],
  taps: ["q.normal(q.key(12), [4, 3, 2])", "f32[4, 3, 2]"],
  filters: ["q.normal(q.key(13), [4, 3, 3, 2])", "f32[4, 3, 3, 2]"],
  spread: ["q.normal(q.key(14), [3, 4, 2, 3])", "f32[3, 4, 2, 3]"],
  whole: ['q.tensor([3, -1, 3, 7], { dtype: "i32" })', "i32[4]"],
  mask: ["q.tensor([true, false, true])", "bool[3]"],
  labels: ["q.tensor([2n, 0n])", "index<3>[2]"],
  picks: ["q.tensor([[2n], [1n]])", "index<3>[2, 1]"],
};

export interface LibraryCall {
  readonly eager: string;
  readonly language: string;
  /** What TypeScript knows of the result, where that is less than all. */
  readonly type?: string;
}

export const camelCase = (name: string): string => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());

const call = (eager: string, language: string, type?: string): LibraryCall => ({ eager, language, type });

/** The same arguments in both, after a receiver. */
const methods = (names: string, receiver: string, ...others: string[]): LibraryCall[] =>
  names
    .split(" ")
    .map((name) =>
      call(`${receiver}.${camelCase(name)}(${others.join(", ")})`, `${name}(${[receiver, ...others].join(", ")})`),
    );

const operators = (table: Record<string, string>): LibraryCall[] =>
  Object.entries(table).map(([name, symbol]) => call(`p.${name}(u)`, `p ${symbol} u`));

export const calls: readonly LibraryCall[] = [
  call('q.zeros([2, 3], { dtype: "i16" })', "zeros([2, 3], dtype=i16)"),
  call("q.ones([4])", "ones([4])"),
  call("q.full([2, 2], 1.5)", "full([2, 2], 1.5)"),
  call("q.eye(3)", "eye(3)"),
  call("q.linspace(-1, 2, 7)", "linspace(-1.0, 2.0, 7)"),
  call("q.arange(5)", "arange(5)"),
  call("q.zerosLike(a)", "zeros_like(a)"),

  ...operators({ add: "+", sub: "-", mul: "*", div: "/", mod: "%", pow: "**" }),
  ...operators({ eq: "==", ne: "!=", lt: "<", le: "<=", gt: ">", ge: ">=" }),
  call("a.neg()", "-a"),
  call("a.gt(0).and(mask).or(b.lt(0).not())", "((a > 0.0) && mask) || !(b < 0.0)"),
  call('a.mul(9).to("Int32")', "(a * 9.0) as i32"),
  ...methods("abs sign exp expm1 sin cos tan tanh erf floor ceil round is_nan stop_gradient", "a"),
  ...methods("log log1p sqrt rsqrt", "p"),
  ...methods("pow minimum maximum", "p", "v"),
  ...methods("clamp", "a", "-0.5", "0.5"),
  ...methods("select", "mask", "a", "u"),
  ...methods("relu leaky_relu gelu gelu_tanh silu sigmoid softplus softmax log_softmax", "a"),
  call("a.leakyRelu({ slope: 0.3 }).softmax(0)", "softmax(leaky_relu(a, 0.3), axis=0)"),

  ...methods("sum prod mean max min variance logsumexp argmax argmin", "cube"),
  ...methods("sum max argmin sum_axis cumsum sort argsort flip", "cube", "1"),
  ...methods("any all", "mask"),
  ...methods("sum mean", "whole"),
  call("cube.mean([0, -1], { keepdims: false })", "mean(cube, axis=[0, -1], keepdims=false)"),
  call("cube.sum({ keepdims: true })", "sum(cube, keepdims=true)"),
  call("a.sort({ descending: true })", "sort(a, descending=true)"),
  ...methods("top_k", "cube", "2"),
  ...methods("take_along", "a", "picks", "1"),
  call("v.filter(mask)", "filter(v, mask)", 'Tensor<[number], "f32">'),
  call("whole.unique()", "unique(whole)", '[Tensor<[number], "i32">, Tensor<[4], "i64">]'),

  call("cube.reshape([-1, 2])", "reshape(cube, [12, 2])"),
  ...methods("flatten transpose tril triu", "cube"),
  ...methods("flatten unsqueeze expand_dims", "cube", "1"),
  ...methods("transpose", "cube", "0", "2"),
  ...methods("permute", "cube", "[2, 0, 1]"),
  ...methods("squeeze", "keys", "1"),
  ...methods("broadcast_to", "v", "[2, 2, 3]"),
  ...methods("concat stack", "a", "b", "1"),
  call("q.concat([a, w, b])", "concat([a, w, b])"),
  call("q.stack([a, b, p], -1)", "stack([a, b, p], -1)"),
  ...methods("chunk", "cube", "2", "2"),
  ...methods("pad", "a", "1", "2", "1", "0.5"),
  ...methods("repeat", "a", "3", "0"),
  call("labels.oneHot(3)", "one_hot(labels)"),
  call("labels.scatterAdd(cube, 3)", "scatter_add(labels, cube)"),
  call("cube.slice(2, 1, -1)", "cube[.., .., 1..3]"),
  call("taps.transpose(0, 1).gather(labels)", "transpose(taps, 0, 1)[labels]"),

  ...methods("matmul bmm", "cube", "tall"),
  ...methods("dot outer", "v", "u"),
  ...methods("kron", "a", "w"),
  call('q.einsum("bij,bjk->kbi", cube, tall)', 'einsum("bij,bjk->kbi", cube, tall)'),
  call('cube.rearrange("b t (h e) -> (b h) t e", { h: 2 })', 'rearrange(cube, "b t (h e) -> (b h) t e", h=2)'),

  call("q.tabulate([2, 3], (i, j) => i.mul(10).add(j))", "tabulate([2, 3], |i, j| (i as i64) * 10 + (j as i64))"),
  call("a.map((x) => x.mul(x))", "map(a, |x| x * x)"),
  call("v.fold((s, row) => s.mul(row), w)", "fold(v, |s, row| s * row, w)"),
  call("v.scan((s, row) => s.mul(row), w)", "scan(v, |s, row| s * row, w)", "Tensor<Shape, DType>"),
  call("q.iterate(3, v, (s) => s.sin())", "iterate(3, v, |s| sin(s))"),
  call(
    "q.iterateUntil(u, (s) => s.mul(2), (s) => s.sum().gt(20), 9)",
    "iterate_until(u, |s| s * 2.0, |s| sum(s) > 20.0, 9)",
  ),
  call(
    "w.batches(3).reduce((total, part) => total.add(part.max()), q.tensor(0))",
    "{ let mut total = 0.0; for part in batches(w, 3) { total = total + max(part); } total }",
  ),

  ...methods("linear", "a", "w", "c"),
  ...methods("conv1d", "cube", "taps", "c"),
  ...methods("conv2d", "image", "filters"),
  call("image.conv2d(filters, c, { stride: 2, padding: 1 })", "conv2d(image, filters, bias=c, stride=2, padding=1)"),
  call("image.convTranspose2d(spread, { bias: c, stride: 2 })", "conv_transpose2d(image, spread, bias=c, stride=2)"),
  ...methods("max_pool2d avg_pool2d upsample2d", "image", "2"),
  ...methods("resize", "image", "[3, 8]"),
  ...methods("layer_norm batch_norm", "w", "u", "v"),
  ...methods("rms_norm", "a", "u"),
  ...methods("batch_norm_train batch_norm_with", "image", "v", "u", "u", "v"),
  call("tall.attention(tall, tall, { causal: true })", "attention(tall, tall, tall, causal=true)"),
  ...methods("grouped_attention", "image", "keys", "keys"),
  ...methods("rope", "cube", "2"),
  call("q.dropout(q.key(1), cube, 0.5)", "dropout(key(1), cube, 0.5)"),

  ...methods("mse mae huber", "a", "b"),
  ...methods("bce bce_with_logits", "p", "p"),
  ...methods("cross_entropy nll accuracy", "a", "labels"),
  call("q.crossEntropy(a, [2, 0])", "cross_entropy(a, labels)"),

  call("q.sgd(a, b, 0.1)", "sgd(a, b, 0.1)"),
  call("q.sgdMomentum(a, b, p, 0.1)", "sgd_momentum(a, b, p, 0.1)"),
  call("q.adam(a, b, q.adamInit(a), 0.1)[0]", "adam(a, b, adam_init(a), 0.1).0"),
  call("q.adamw(a, b, q.adamInit(a), { weightDecay: 9 })[0]", "adamw(a, b, adam_init(a), weight_decay=9.0).0"),
  call("q.clipGradNorm({ a, v }, 0.5).v", "clip_grad_norm((a, v), 0.5).1"),
  call("q.treeMap((x, y) => x.mul(y), a, b)", "tree_map(|x, y| x * y, a, b)"),

  call("q.uniform(q.splitKey(q.key(7))[1], [5], -2, 3)", "uniform(split_key(key(7)).1, [5], -2.0, 3.0)"),
  call("q.normal(q.foldIn(q.key(7), 3), [2, 2])", "normal(fold_in(key(7), 3), [2, 2])"),
  call("q.randint(q.key(7), [6], 100)", "randint(key(7), [6], 100)"),
  call("q.permutation(q.key(7), 6)", "permutation(key(7), 6)"),
  call("q.categorical(q.key(7), cube)", "categorical(key(7), cube)"),

  call("q.grad((x: typeof a) => x.sin().sum())(a)", "grad(|x: f32[2, 3]| sum(sin(x)))(a)"),
  call("q.valueAndGrad((x: typeof v) => x.dot(u))(v)", "value_and_grad(|x: f32[3]| dot(x, u))(v)"),
  call("q.vjp((x) => w.matmul(x), v, c)", "vjp(|x: f32[3]| w @ x, v, c)"),
  call("q.jvp((x) => w.matmul(x.exp()), v, u)", "jvp(|x: f32[3]| w @ exp(x), v, u)"),
  call("q.vmap((row) => row.dot(v))(w)", "vmap(|row: f32[3]| dot(row, v))(w)", "Tensor<Shape, DType>"),
];

export const preamble = Object.entries(operands)
  .map(([name, [made]]) => `const ${name} = ${made};`)
  .join(" ");

/** Runs an expression in which `q` is the package and the operands are in scope. */
export const evaluate: (expression: string) => unknown = (() => {
  const names = Object.keys(operands);
  const values: unknown[] = new Function("q", `${preamble} return [${names}];`)(quoin);
  return (expression) =>
    new Function("q", ...names, `return ${expression.replace(/: typeof \w+/, "")};`)(quoin, ...values);
})();

/** The language's type of a tensor, or of an array of them. */
export function languageType(value: unknown): string {
  if (value instanceof quoin.Tensor) return value.rank > 0 ? `${value.dtype}[${value.shape}]` : value.dtype;
  return `(${Object.values(value ?? {})
    .map(languageType)
    .join(", ")})`;
}
