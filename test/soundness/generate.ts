// Seeded programs with symbolic shapes, written close to the edge of what is safe, and their mutants.
// The generator only guesses at shapes. Whether a program is safe is for the checker to say, and for the run to show.

export class Dice {
  constructor(private state: number) {}

  /** A whole number in `0..limit`. */
  below(limit: number): number {
    this.state = (this.state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.state ^ (this.state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) % limit;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)];
  }

  oneIn(count: number): boolean {
    return this.below(count) === 0;
  }
}

/** One function, whose parameters are always those of `sourceOf`. */
export interface Candidate {
  readonly clauses: readonly string[];
  readonly body: string;
  /** `n` or `j` may have become a size or the end of a loop, so that a huge value would take hours. */
  readonly needsSmallIntegers: boolean;
}

export const helpers = `fn halves<N>(x: f32[2 * N]) -> f32[N, 2] = x.reshape([N, 2])
fn inner<N>(x: f32[N + 2]) -> f32[N] = x[1..N + 1]
fn last<N>(x: f32[N]) -> f32 where N >= 1 = x[N - 1]
fn front<N, K>(x: f32[N], like: f32[K]) -> f32[K] where K <= N = x[..K]
fn element<N>(x: f32[N], i: index<N>) -> f32 = x[i]
fn refined<N>(x: f32[N], i: Int{self >= 0 && self < N}) -> f32 = x[i]
fn centred<..L, D>(x: f32[..L, D]) -> f32[..L, D] = x - mean(x, axis=-1)
fn positive<N>(x: f32[N]) -> f32[?] = filter(x, x > 0.0)`;

/** The function on one line, so that a diagnostic's line says which candidate it is about. */
export const sourceOf = ({ clauses, body }: Candidate, name: string): string =>
  `fn ${name}<A, B, C>(a: f32[A], m: f32[A, B], w: f32[B, C], ids: index<A>[C], n: Int, k: Nat, j: i32) -> f32 ` +
  `${clauses.length > 0 ? `where ${clauses.join(", ")} ` : ""}{ let mut total = 0.0; ${body} total }`;

interface Tensor {
  readonly text: string;
  readonly shape: readonly string[];
}

interface Scope {
  readonly tensors: readonly Tensor[];
  /** Integers that are known not to be negative, and may stand in a shape. */
  readonly sizes: readonly string[];
  /** Integers, each with the size that it probably lies below. */
  readonly positions: readonly (readonly [name: string, bound: string])[];
}

const group = (text: string): string => (/^\w+$/.test(text) ? text : `(${text})`);
const list = (shape: readonly string[]): string => `[${shape.join(", ")}]`;
const times = (shape: readonly string[]): string => shape.map(group).join(" * ") || "1";

class Writer {
  private names = 0;

  constructor(private readonly dice: Dice) {}

  private fresh(prefix: string): string {
    return `${prefix}${this.names++}`;
  }

  private choose<T>(...makers: (() => T)[]): T {
    return this.dice.pick(makers)();
  }

  private small(): string {
    return `${this.dice.pick([1, 1, 2, 2, 3])}`;
  }

  private size(scope: Scope): string {
    return this.dice.oneIn(3) ? this.small() : this.dice.pick(scope.sizes);
  }

  /** A size that is often, but not always, at most the given one. */
  private within(scope: Scope, size: string): string {
    const other = this.size(scope);
    const whole = group(size);
    return this.dice.pick([
      size,
      other,
      `${whole} / ${other}`,
      `${whole} / 2`,
      `${size} - ${other}`,
      `Min(${size}, ${other})`,
      `${whole} % ${other}`,
    ]);
  }

  /** An integer that is often, but not always, below the given size. */
  private position(scope: Scope, size: string): string {
    const fitting = scope.positions.filter(([, bound]) => bound === size);
    const [name] = this.dice.pick(fitting.length > 0 && !this.dice.oneIn(4) ? fitting : scope.positions);
    const [other, bound] = this.dice.pick(scope.positions);
    const whole = group(size);
    return this.dice.pick([
      name,
      name,
      name,
      `${name} ${this.dice.pick(["+", "-", "*", "/"])} ${this.small()}`,
      `${size} - 1 - ${name}`,
      `(${name} + ${this.size(scope)}) % ${whole}`,
      `(${name} - 1) % ${whole}`,
      `${name} * ${group(bound)} + ${other}`,
      `clamp(${name}, 0, ${size} - 1)`,
      `minimum(${name}, ${size} - 1)`,
      `abs(${name}) % ${whole}`,
      `(${name} as ${this.dice.pick(["u8", "i16", "i32"])}) as Int`,
      `(if ${name} < ${size} { ${name} } else { 0 })`,
      this.dice.pick(["0", "-1", "1", `${whole} / 2`, `${size} - 1`]),
    ]);
  }

  private condition(scope: Scope): string {
    const [name, bound] = this.dice.pick(scope.positions);
    const relation = this.dice.pick(["<", "<=", ">", ">=", "==", "!="]);
    return this.choose(
      () => `${name} >= 0 && ${name} < ${bound}`,
      () => `${name} >= 0 && ${name} + 1 <= ${bound}`,
      () => `${name} < 0 || ${name} >= ${bound}`,
      () => `!(${name} < 1 || ${name} > ${bound} - 1)`,
      () => `${name} ${relation} ${this.size(scope)}`,
      () => `${this.dice.pick(scope.sizes)} ${relation} ${this.size(scope)}`,
      () => `${this.dice.pick(scope.sizes)} % 2 == 0`,
    );
  }

  private vector(scope: Scope, depth: number): Tensor {
    const x = this.tensor(scope, depth);
    return x.shape.length === 1 ? x : { text: `flatten(${x.text})`, shape: [times(x.shape)] };
  }

  private scalar(scope: Scope): string {
    const x = this.tensor(scope, this.dice.below(2));
    const v = this.vector(scope, 0);
    return this.choose(
      () => `${x.text}${list(x.shape.map((size) => this.position(scope, size)))}`,
      () => `${v.text}[${this.position(scope, v.shape[0])}]`,
      () => `${v.text}[${this.position(scope, v.shape[0])}]`,
      () => `${this.dice.pick(["element", "refined"])}(${v.text}, ${this.position(scope, v.shape[0])})`,
      () => this.dice.pick([`last(${v.text})`, `-/(${x.text})`, `${v.text}[argmax(${v.text})]`]),
      () => `sum(${x.text})`,
    );
  }

  private tensor(scope: Scope, depth: number): Tensor {
    if (depth === 0) return this.dice.pick(scope.tensors);
    const { text: x, shape } = this.tensor(scope, depth - 1);
    const { text: v, shape: length } = this.vector(scope, depth - 1);
    const axis = this.dice.below(shape.length);
    const [size, count, other] = [shape[axis], length[0], this.size(scope)];
    const [first, end, lead] = [shape[0], shape[shape.length - 1], ".., ".repeat(axis)];
    const make = (text: string, ...result: string[]): Tensor => ({ text, shape: result });
    const along = (text: string, ...sizes: string[]) => make(text, ...shape.toSpliced(axis, 1, ...sizes));
    const partner = (wanted: readonly string[]) =>
      this.dice.oneIn(5) ? this.dice.pick(scope.tensors).text : `ones(${list(wanted)})`;
    const part = this.within(scope, size);
    const i = this.fresh("i");
    const inside = (bound: string): Scope => ({ ...scope, positions: [...scope.positions, [i, bound]] });
    return this.choose(
      () => along(`${x}[${lead}..${part}]`, part),
      () => along(`${x}[${lead}${part}..]`, `${size} - ${group(part)}`),
      () => {
        const start = this.position(scope, size);
        return along(`${x}[${lead}${start}..${start} + ${other}]`, other);
      },
      () => along(`concat(${x}, ${partner(shape.with(axis, other))}, axis=${axis})`, `${size} + ${other}`),
      () => along(`pad(${x}, ${axis}, ${other}, 1)`, `${size} + ${other} + 1`),
      () => along(`repeat(${x}, ${other}, ${axis})`, times([size, other])),
      () => along(`chunk(${x}, 2, axis=${axis}).1`, `${group(size)} / 2`),
      () => along(`${this.dice.pick(["sum", "max"])}(${x}, axis=${axis})`, "1"),
      () => along(`take_along(${x}, argmax(${x}, axis=${axis}), ${axis})`, "1"),
      () => along(`${this.dice.pick(["flip", "cumsum", "sort"])}(${x}, ${axis})`, size),
      () => along(`${x}.unsqueeze(${axis})`, "1", size),
      () => {
        const split = shape.toSpliced(axis, 1, `${group(size)} / ${other}`, other);
        return make(`${x}.reshape(${list(split)})`, ...split);
      },
      () => make(`(${x} + ${partner(shape.slice(axis).map((each) => (this.dice.oneIn(3) ? "1" : each)))})`, ...shape),
      () => make(`(${x} .* ${partner(shape)})`, ...shape),
      () => make(`(${x} @ ${partner([end, other])})`, ...shape.with(-1, other)),
      () => make(`broadcast_to(${x}, ${list([other, ...shape])})`, other, ...shape),
      () => make(`${x}.permute(${list(shape.map((_, at) => `${shape.length - 1 - at}`))})`, ...shape.toReversed()),
      () => make(`stack(${x}, ${partner(shape)})`, "2", ...shape),
      () => make(`centred(${x})`, ...shape),
      () =>
        make(
          `${x}[${this.dice.pick(["ids", "ids + ids", "ids + 1", "flip(ids, 0)", "pad(ids, 0, 0, 0)"])}]`,
          "C",
          ...shape.slice(1),
        ),
      () => make(`${x}[arange(${this.within(scope, first)}) + ${other}]`, other, ...shape.slice(1)),
      () =>
        make(`${v}[arange(${count} - ${other} + 1).unsqueeze(1) + arange(${other})]`, `${count} - ${other} + 1`, other),
      () => make(`${v}[argsort(${v})]`, count),
      () => make(`${v}[randint(key(1), [${other}], ${this.within(scope, count)})]`, other),
      () => make(`top_k(${v}, ${other}).0`, other),
      () => make(`scatter_add(ids, ${partner(["C", other])})`, "A", other),
      () => make(`tabulate(${count}, |${i}| ${this.scalar(inside(count))})`, count),
      () => make(`tabulate(${other}, |${i}| ${this.vector(inside(other), depth - 1).text})`, other, count),
      () => this.dice.pick([make(`halves(${v})`, `${group(count)} / 2`, "2"), make(`inner(${v})`, `${count} - 2`)]),
      () => make(`front(${v}, ${partner([other])})`, other),
      () => make(`rearrange(${v}, "(p q) -> q p", p=${other})`, `${group(count)} / ${other}`, other),
      () => make(`einsum("p,pq->q", ${v}, ${partner([count, other])})`, other),
      () => {
        const [stride, padding] = [this.size(scope), this.dice.below(2)];
        const call = `conv1d(${v}.reshape([1, 1, ${count}]), ones([1, 1, ${other}]), stride=${stride}, padding=${padding})`;
        return make(`flatten(${call})`, `(${count} + ${2 * padding} - ${other}) / ${stride} + 1`);
      },
      () =>
        make(
          `${this.dice.pick(["max", "avg"])}_pool2d(m.reshape([1, 1, A, B]), ${other})[0, 0]`,
          `A / ${other}`,
          `B / ${other}`,
        ),
      () => make(`attention(m, ${partner([other, "B"])}, ${partner([other, "C"])}, causal=true)`, "A", "C"),
      () => make(`(if ${this.condition(scope)} { ${x} } else { ${partner(shape)} })`, ...shape),
    );
  }

  /** Statements, each of which goes on with the rest in the scope that it leaves. */
  block(scope: Scope, length: number, isInLoop = false): string {
    if (length === 0) return `total += ${this.scalar(scope)};`;
    const rest = (changes: Partial<Scope> = {}, loops = isInLoop) =>
      this.block({ ...scope, ...changes }, length - 1, loops);
    const [t, i, N] = [this.fresh("t"), this.fresh("i"), this.fresh("N")];
    // What is new is listed twice, so that it is likely to be used.
    const withTensor = (...shape: string[]) => ({
      tensors: [...scope.tensors, { text: t, shape }, { text: t, shape }],
    });
    const withPosition = (bound: string): Partial<Scope> => ({
      positions: [...scope.positions, [i, bound], [i, bound]],
    });
    const x = this.tensor(scope, this.dice.below(2));
    const v = this.vector(scope, 0);
    const [count, other] = [v.shape[0], this.size(scope)];
    return this.choose(
      () => {
        const { text, shape } = this.tensor(scope, 1 + this.dice.below(2));
        const annotation = this.dice.oneIn(2) ? `: f32${list(shape)}` : "";
        return `let ${t}${annotation} = ${text}; total += sum(${t}); ${rest(withTensor(...shape))}`;
      },
      () => `let ${t} = ${x.text}; total += sum(${t}); ${rest(withTensor(...x.shape))}`,
      () =>
        `for ${i} in ${this.dice.pick(["0", "0", "1", other])}..${this.within(scope, count)} { ${rest(withPosition(count), true)} }`,
      () => `for ${i} in 0..${count} { ${rest(withPosition(count), true)} }`,
      () =>
        `for ${i} in 0..${group(count)} / ${other} { let ${t} = ${v.text}[${i} * ${other}..${i} * ${other} + ${other}]; ${rest(withTensor(other), true)} }`,
      () => `for ${t} in batches(${v.text}, ${other}) { ${rest(withTensor(other), true)} }`,
      () => `for ${i} in ids { ${rest(withPosition("A"), true)} }`,
      () => `if ${this.condition(scope)} { ${rest()} }`,
      () => `if ${this.condition(scope)} { total += 1.0; } else { ${rest()} }`,
      () =>
        `if ${this.condition(scope)} { ${isInLoop ? this.dice.pick(["break", "continue"]) : "return total"}; } ${rest()}`,
      () => `require(${this.dice.pick(scope.sizes)} ${this.dice.pick([">=", ">", "=="])} ${other}); ${rest()}`,
      () => `let ${t}: f32[?${N}] = positive(${v.text}); ${rest({ ...withTensor(N), sizes: [...scope.sizes, N] })}`,
      () => `let ${i} = ${this.position(scope, count)}; ${rest(withPosition(count))}`,
      () => `let ${this.dice.pick(["n", "k"])} = ${this.position(scope, count)}; ${rest()}`,
      () => {
        const step = `${i} ${this.dice.pick(["+=", "-="])} 1;`;
        const [before, after] = this.dice.oneIn(3) ? [step, ""] : ["", step];
        const guarded = `if ${i} >= 0 && ${i} < ${count} { ${before} ${rest(withPosition(count), true)} ${after} }`;
        return `let mut ${i} = n; for ${t} in 0..3 { ${guarded} }`;
      },
      () => {
        const [start, part] = [this.position(scope, count), this.within(scope, count)];
        const update = this.dice.pick([
          `[${start}] = 1.0`,
          `[..${part}] = ones([${part}])`,
          `[${start}..${start} + ${other}] = ones([${other}])`,
          ` = ${this.vector(scope, 1).text}`,
        ]);
        return `let mut ${t} = ${v.text}; ${t}${update}; total += sum(${t}); ${rest(withTensor(count))}`;
      },
    );
  }
}

export function generate(dice: Dice): Candidate {
  const scope: Scope = {
    tensors: [
      { text: "a", shape: ["A"] },
      { text: "a", shape: ["A"] },
      { text: "m", shape: ["A", "B"] },
      { text: "w", shape: ["B", "C"] },
    ],
    sizes: ["A", "B", "C", "k"],
    positions: [
      ["n", "A"],
      ["k", "B"],
      ["j", "A"],
    ],
  };
  const body = new Writer(dice).block(scope, 1 + dice.below(3));
  return { clauses: [], body, needsSmallIntegers: body.includes("let k") };
}

/** The checker accepts anything where the facts contradict each other, so no pass may move work out of such a place. */
export function outOfReach(dice: Dice, original: Candidate): Candidate {
  const { body } = original;
  const apart = `{ let mut total = 0.0; ${body} total }`;
  const wrapped = dice.pick([
    `for z in k..k { ${body} }`,
    `for z in 0..A { for y in A..z { ${body} } }`,
    `while n < n { ${body} }`,
    `total += sum(tabulate(A, |z| if z >= A ${apart} else { 0.0 }));`,
    `total += sum(tabulate(A, |z| sum(tabulate(z / A, |y| ${apart}))));`,
    `total += sum(grad(|a: f32[A]| { let mut total = 0.0; for z in k..k { ${body} } total })(a));`,
  ]);
  return { ...original, body: wrapped };
}

/** What may take the place of each kind of token. */
const swaps: readonly [RegExp, readonly string[]][] = [
  [/(?<![\w.])\d+(?!\w|\.\d)/g, ["0", "1", "2", "3"]],
  [/\b[ABC]\b/g, ["A", "B", "C", "(A + 1)", "(B - 1)"]],
  [/\b[nkj]\b/g, ["n", "k", "j"]],
  [/(?<= )(<=|>=|==|!=|<|>)(?= )/g, ["<", "<=", ">", ">=", "==", "!="]],
  [/(?<= )[-+*/%](?= )/g, ["+", "-", "*", "/", "%"]],
  [/&&|\|\|/g, ["&&", "||"]],
  [/\bM(in|ax)\b/g, ["Min", "Max"]],
];

function mutateText(dice: Dice, text: string): string {
  const sites = swaps.flatMap(([pattern, choices]) =>
    Array.from(text.matchAll(pattern), (match) => ({ match, choices })),
  );
  if (sites.length === 0) return text;
  const { match, choices } = dice.pick(sites);
  const replacement = dice.pick(choices.filter((choice) => choice !== match[0]));
  return text.slice(0, match.index) + replacement + text.slice(match.index + match[0].length);
}

/** One small change: a clause dropped or altered, or a token of the body replaced. */
export function mutate(dice: Dice, original: Candidate): Candidate {
  const { clauses } = original;
  if (clauses.length > 0 && dice.oneIn(3)) {
    const at = dice.below(clauses.length);
    return {
      ...original,
      clauses: clauses.toSpliced(at, 1, ...(dice.oneIn(2) ? [] : [mutateText(dice, clauses[at])])),
    };
  }
  const body = mutateText(dice, original.body);
  const usesOfSize = (text: string) => text.split(/\bk\b/).length;
  return {
    clauses,
    body,
    needsSmallIntegers: original.needsSmallIntegers || usesOfSize(body) !== usesOfSize(original.body),
  };
}
