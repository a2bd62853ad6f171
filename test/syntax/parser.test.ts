import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { placeOf } from "../../src/base/source.ts";
import type { Expression, GenericArgument, Item, Type } from "../../src/syntax/ast.ts";
import { librarySources } from "../../src/syntax/library.generated.ts";
import { parse, parseLazily } from "../../src/syntax/parser.ts";

const parseText = (text: string) => parse({ path: "test.qn", text });
const written = ({ span }: Expression | Type | GenericArgument) => span.file.text.slice(span.start, span.end);

function items(text: string): readonly Item[] {
  const { module, diagnostics } = parseText(text);
  expect(diagnostics.map((diagnostic) => diagnostic.message)).toEqual([]);
  return module.items;
}

/** The tree with every operation in parentheses. */
function show(node: Expression | undefined): string {
  const list = (nodes: readonly Expression[]) => nodes.map(show).join(", ");
  if (!node) return "";
  switch (node.kind) {
    case "binary":
      return `(${show(node.left)} ${node.operator} ${show(node.right)})`;
    case "unary":
      return `(${node.operator}${show(node.operand)})`;
    case "cast":
      return `(${show(node.operand)} as ${written(node.type)})`;
    case "range":
      return `(${show(node.start)}${node.inclusive ? "..=" : ".."}${show(node.end)})`;
    case "reduction":
      return `fold(${node.operator} ${show(node.operand)})`;
    case "subscript":
      return `${show(node.target)}[${list(node.indices)}]`;
    case "tupleField":
      return `(${show(node.target)} #${node.position})`;
    case "lambda":
      return `(lambda/${node.parameters.length} ${show(node.body)})`;
    case "call":
    case "methodCall": {
      const callee = node.kind === "call" ? show(node.callee) : `${show(node.receiver)}.${node.name.text}`;
      const generics = node.generics.map((generic) => `{${written(generic)}}`).join("");
      return `${callee}${generics}(${list(node.arguments.map(({ value }) => value))})`;
    }
    case "record":
    case "tensorLiteral":
    case "typeValue":
      return node.kind;
    default:
      return written(node);
  }
}

function expression(text: string): Expression | undefined {
  const [item] = items(`let x = ${text}\n;`);
  return item.kind === "let" ? item.value : undefined;
}

describe("expressions", () => {
  test.each([
    ["a || b && c < d + e * f @ g", "(a || (b && (c < (d + (e * (f @ g))))))"],
    ["a - b - c ./ d .% e", "((a - b) - ((c ./ d) .% e))"],
    ["-a ** b ** -c", "(-(a ** (b ** (-c))))"],
    ["-2.9 as i32 @ b", "(((-2.9) as i32) @ b)"],
    ["0..N / 2 + 1", "(0..((N / 2) + 1))"],
    ["1..=5", "(1..=5)"],
    ["x[.., 1.., ..T - 1, -1]", "x[(..), (1..), (..(T - 1)), (-1)]"],
    ["1 + 2 |> f(3) |> g |> m.h", "m.h(g(f((1 + 2), 3)))"],
    ["t.0.1", "((t #0) #1)"],
    ["+/(a .* b) * //(c)", "(fold(+ (a .* b)) * fold(/ c))"],
    ["f(//(a), //(b))", "f(fold(/ a), fold(/ b))"],
    ["a //(a comment)", "a"],
    ["a +// note\n b", "(a + b)"],
    ["f<3, H=A + 1>(x)", "f{3}{H=A + 1}(x)"],
    ["x.reshape<[A * B, C]>()", "x.reshape{[A * B, C]}()"],
    ["f(a<b, c > (d))", "f((a < b), (c > d))"],
    ["i<N && j>(k)", "((i < N) && (j > k))"],
    ["x as i32 < 3", "((x as i32) < 3)"],
    ["x as index<4>", "(x as index<4>)"],
    ["x as f32{self >= 0}", "(x as f32{self >= 0})"],
    ["f(|a, b| a + b, || c)", "f((lambda/2 (a + b)), (lambda/0 c))"],
    ["zeros([2], dtype=index<4>)", "zeros([2], typeValue)"],
    ["m.Pair { a, b: 1, }", "record"],
    ["tensor<2> Float32 { 1, 2, }", "tensorLiteral"],
    ["tensor < 2", "(tensor < 2)"],
    ["f(a\n(b))", "f(a(b))"],
    ["a\n - b\n @ c\n .d()", "(a - (b @ c.d()))"],
  ])("%j", (text, tree) => expect(show(expression(text))).toBe(tree));

  test.each([
    ["1_000", 1000n],
    ["9007199254740993", 9007199254740993n],
    ["1e-3", 0.001],
    ["inf", Number.POSITIVE_INFINITY],
    ['"a\\n\\"\\u{1F600}\\\\"', 'a\n"😀\\'],
  ])("the literal %s", (text, value) => expect(expression(text)).toMatchObject({ value }));

  test("a span includes the parentheses of an operand", () => {
    expect(expression("(a + b) * (c)")?.span).toMatchObject({ start: 8, end: 21 });
  });
});

describe("items", () => {
  test.each(["(a, b);", "[1];", "+/(v);", "//(v);", "@grad fn g() {}"])(
    "a line that starts %s is a new item",
    (line) => {
      expect(items(`fn f() -> f32 = x\n${line}`)).toHaveLength(2);
    },
  );

  test.each(["a + b //(the sum)\n", "let a = 1 //(one)\n; a", "return a //(early)\n"])(
    "after an operand, `//(` is a comment in { %j }",
    (body) => {
      const { module, diagnostics } = parseText(`fn f() { ${body} }`);
      expect([diagnostics, module.comments.length]).toEqual([[], 1]);
    },
  );

  test("the three spellings give one node", () => {
    for (const type of ["f32[M, 2]", "Tensor<f32, [M, 2]>", "tensor<M, 2> f32"]) {
      expect(items(`let x: ${type}= y;`)[0]).toMatchObject({
        type: {
          kind: "tensor",
          element: { name: { text: "f32" } },
          shape: { elements: [{ text: "M" }, { value: 2n }] },
        },
      });
    }
  });

  test("a generic argument keeps each reading that parses", () => {
    expect(items("let x: A<S[0], N + 1, List<T>>;")[0]).toMatchObject({
      type: {
        arguments: [
          { type: { kind: "tensor" }, value: { kind: "subscript" } },
          { type: undefined, value: { kind: "binary" } },
          { type: { kind: "named" }, value: undefined },
        ],
      },
    });
  });

  test("a signature", () => {
    const text =
      "\ufeff/// One.\r\n/// Two.\r\n@jit\r\nfn größe[..B, T: Num](&x: T, b?: T, c: T = 1,) -> T where n: Nat, n > 1;";
    expect(items(text)[0]).toMatchObject({
      doc: "One.\nTwo.",
      attributes: [{ name: { text: "jit" } }],
      name: { text: "größe" },
      generics: [{ spread: true }, { bounds: [{ kind: "named" }] }],
      parameters: [{ borrowed: true }, { optional: true }, { default: { value: 1n } }],
      where: [{ kind: "bound" }, { kind: "condition" }],
      body: undefined,
    });
  });

  test("a brace after a head or a return type starts the body", () => {
    expect(items("fn f() -> Int { if a { b } else { c } }")[0]).toMatchObject({
      result: { kind: "named" },
      body: { result: { expression: { kind: "if", condition: { kind: "name" } } } },
    });
  });

  test("comments are kept, and a quotient is not one", () => {
    const { comments } = parseText("# a\nlet x = //(v); // b\n//(c) d\n").module;
    expect(comments.map(({ file, start, end }) => file.text.slice(start, end))).toEqual(["# a", "// b", "//(c) d"]);
  });
});

test.each(librarySources)("$path reads the same when it is parsed lazily", (source) => {
  const [eager, lazy] = [items(source.text), parseLazily(source)];
  const plain = (value: unknown) =>
    JSON.stringify(value, (key, part) => (key === "file" ? 0 : typeof part === "bigint" ? `${part}` : part));
  expect(
    lazy.map((item, position) => Object.keys(eager[position]).map((field) => plain(Reflect.get(item, field)))),
  ).toEqual(eager.map((item) => Object.values(item).map(plain)));
});

test.each(["print({ a: 1, b: 2 });", "let { a, b } = pair;", "let pair: { a: f32 } = 1;"])(
  "%j is told that a record needs its type's name",
  (text) => expect(parseText(text).diagnostics[0].notes).toEqual([expect.stringContaining("`Pair { a, b }`")]),
);

describe("one mistake gives one message, and what follows is still read", () => {
  test.each([
    ["let a = 1 +;", 1, "expected an expression"],
    ["let a = 1\nlet b = 2;", 1, "expected `;`"],
    ["let a = f(1, 2;\nprint(a);", 1, "expected `,` or `)`"],
    ["let a = [1, 2;\nprint(a);", 1, "expected `,` or `]`"],
    ["let a = 1.;", 1, "digit after its point"],
    ["let a = 12abc;", 1, "not a number"],
    ["let a = 1 $ 2;", 1, "unexpected character `$`"],
    ['print("open);\nprint(1);', 1, "no closing quote"],
    ['print("\\q");', 1, "unknown escape"],
    ["let type = 1;", 1, "reserved word `type`"],
    ["print(a < b < c);", 1, "do not chain"],
    ["fn f(x f32) -> f32 {\n    let y = x;\n    y\n}", 1, "parameter's type"],
    ["fn f(x: f32[2) -> f32 {\nlet y = x;\ny\n}", 1, "expected `,` or `]`"],
    ["fn f() {\n    let y = (1;\n    y\n}", 2, "expected `,` or `)`"],
    ["fn f() {\n    if a\n        b;\n    }\n    c\n}", 2, "expected `{`"],
    ["fn f() {\n    if a {\n        b;\n    c\n}", 1, "never closed"],
    ["fn f() {\n    fn g() { 1 }\n    2\n}", 2, "top level"],
    ["fn f() -> f32 =\n    a +* b", 2, "expected an expression"],
    ["fn f() {}\n}", 2, "found `}`"],
    ["type A is { a: f32 b: f32 };", 1, "expected `,` or `}`"],
    ["implement A {\n    fn f(&self) { 1 + }\n    fn g(&self) {}\n}", 2, "expected an expression"],
    ["implement A {\n    fn f(&self {}\n    fn g(&self) {}\n}", 2, "expected `,` or `)`"],
    ["/* note */", 1, "expected an expression"],
  ])("%j", (text, line, message) => {
    const { module, diagnostics } = parseText(`${text}\nfn after() {}`);
    expect(diagnostics.map((found) => [found.code, placeOf(found.span).line, found.message])).toEqual([
      ["E1001", line, expect.stringContaining(message)],
    ]);
    expect(module.items.at(-1)).toMatchObject({ kind: "fn", name: { text: "after" } });
  });

  test("a broken statement still declares its names", () => {
    expect(parseText("let (a, b): f32[?N] = +;").module.items).toMatchObject([
      { kind: "broken", names: [{ text: "a" }, { text: "b" }, { text: "N" }] },
    ]);
  });
});

describe("any text gets an answer", () => {
  const many = 20_000;
  test.each([
    ["parentheses", `let x = ${"(".repeat(many)}1${")".repeat(many)};`],
    ["lists", `let x = ${"[".repeat(many)};`],
    ["negations", `let x = ${"-".repeat(many)}1;`],
    ["blocks", `fn f() ${"{".repeat(many)}${"}".repeat(many)}`],
    ["types", `let x: ${"List<".repeat(many)}f32${">".repeat(many)};`],
    ["patterns", `let ${"(".repeat(many)}a = 1;`],
    ["a sum", `let x = 1${" + 1".repeat(many)};`],
    ["calls", `let x = a${".f()".repeat(many)};`],
    ["branches", `${"if a {} else ".repeat(many)}{}`],
  ])("too many %s", (_, text) => expect(parseText(text).diagnostics.map(({ code }) => code)).toEqual(["E1002"]));

  test("nested generics are not read an exponential number of times", () => {
    items(`let x = ${"f<T[".repeat(40)}1${"]>(a)".repeat(40)};`);
    items(`let x = ${"f(a<(".repeat(40)}1${"))".repeat(40)};`);
  });

  test("every prefix of a program", () => {
    const text = librarySources.map((source) => source.text.replace(/^\/\/.*\n/gm, "").slice(0, 300)).join("\n");
    for (let length = 0; length <= text.length; length++) {
      for (const { span } of parseText(text.slice(0, length)).diagnostics) expect(span.end).toBeLessThanOrEqual(length);
    }
  });

  test("random tokens", () => {
    const words =
      '( ) [ ] { } < > >= , ; : = . .. ? @ | & + //( a 1 " \n fn let if for match type is implement tensor as';
    const text = fc.array(fc.constantFrom(...words.split(" "), " ", " "), { maxLength: 40, size: "max" });
    const answered = (parts: string[]) => parseText(parts.join("")).diagnostics.every(({ code }) => code === "E1001");
    fc.assert(fc.property(text, answered), { numRuns: 3000, seed: 1 });
  });
});
