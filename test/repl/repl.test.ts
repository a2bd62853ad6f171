// The prompt: sessions as transcripts, and the command itself on a pipe and on a terminal.
import { spawn, spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { CompileError } from "../../src/driver/errors.ts";
import { nodeHost } from "../../src/driver/node/host.ts";
import { isUnfinished } from "../../src/repl/entries.ts";
import { Evaluator } from "../../src/repl/evaluator.ts";
import { changed, emptyMemory } from "../../src/repl/memory.ts";
import { binary } from "../support/command.ts";
import { folderWith } from "../support/folder.ts";
import { needing, onPath } from "../support/outside.ts";

/** Each entry gets a new evaluator and a copy of the memory, as after an interruption. */
async function openSession() {
  const backend = await nodeHost.openBackend({ backend: "interp" });
  let [memory, count] = [emptyMemory, 0];
  return async (entry: string): Promise<string> => {
    let said = "";
    const say = (text: string) => {
      said += text;
    };
    const evaluator = new Evaluator(
      { ...nodeHost, stdout: say },
      backend,
      {
        verify: true,
        onWarnings: (warnings) => say(warnings.map(({ code, notes }) => `${code} ${notes.at(-1)}\n`).join("")),
      },
      structuredClone(memory),
      async (change) => {
        memory = changed(memory, change);
      },
    );
    const [, command, text] = /^(?::(type|load) )?(.*)/s.exec(entry) ?? [];
    const file = command === "load" ? { path: text, text: readFileSync(text, "utf8") } : { path: `<${++count}>`, text };
    await evaluator
      .perform({ kind: command === "type" || command === "load" ? command : "entry", file })
      .catch((fault) => say(fault instanceof CompileError ? `${fault.found.map(({ code }) => code)}` : fault.message));
    return said.trimEnd();
  };
}

/** Lines that start with `> ` are entries, and the others are what must be said to them. */
async function expectTranscript(transcript: string, session = openSession()): Promise<void> {
  const enter = await session;
  const expected = transcript.trim().replace(/^ {4}/gm, "").split("\n");
  const actual = [];
  for (const line of expected.filter((line) => line.startsWith("> "))) actual.push(line, await enter(line.slice(2)));
  expect(actual.filter(Boolean).join("\n")).toBe(expected.join("\n"));
}

test("bindings keep their values and shapes, and effects happen once", () =>
  expectTranscript(`
    > let x = { print("made"); [[1.0, 2.0], [3.0, 4.0]] }
    made
    x: f32[2, 2] = [[1, 2], [3, 4]]
    > x @ x
    [[7, 10], [15, 22]] : f32[2, 2]
    > x @ x;
    > x + [1.0, 2.0, 3.0]
    E1311
    > :type { print("never"); x[0] }
    f32[2]
    > let (n, name, shape) = (3, "a", x.shape)
    n: i32 = 3
    name: str = "a"
    shape: i64[2] = [2, 2]
    > (zeros([n]), sum(ones(shape)), name)
    ([0, 0, 0], 4, "a") : (f32[3], f32, str)
    > let rate = 0.1; rate * (1.0 as f64)
    rate: f32 = 0.1
    0.10000000149011612 : f64
    > write("no line end")
    no line end
    > fn main() { print("main"); } return 1
    E1001`));

test("sizes that values decide become numbers", () =>
  expectTranscript(`
    > let v = arange(5) as f32; let big: f32[?K] = filter(v, v > 1.5)
    v: f32[5] = [0, 1, 2, 3, 4]
    K = 3
    big: f32[3] = [2, 3, 4]
    > big + ones([K])
    [3, 4, 5] : f32[3]
    > big[3]
    E1315
    > let (letters, ids) = unique([7, 5, 7])
    letters: i32[2] = [5, 7]
    ids: index<2>[3] = [1, 0, 1]
    > letters[ids]
    [7, 5, 7] : i32[3]
    > let mut rows: List<f32[?]> = List(); rows.push(v); rows.push(big); lengths(rows)
    rows: List<f32[?]> = []
    [5, 3] : i64[2]`));

test("a statement that fails changes nothing, and those before it stand", () =>
  expectTranscript(`
    > let mut w = [1, 2]; w[0] = 5; for i in 0..3 { w[1] = w.at(i) + 1; } w[0] = 9;
    w: i32[2] = [1, 2]
    index 2 is out of range: expected 0 <= index < 2
    > let w = nothing
    E1101
    > w
    [5, 2] : i32[2]
    > let mut count = 0
    count: i32 = 0
    > count += 3000000000 as i64; count
    3000000000 : i64`));

test("a function in a `let` keeps what it saw", () =>
  expectTranscript(`
    > let mut scale = 2.0; let f = |x| x * scale; let slope = grad(|x: f32| f(x) * x)
    scale: f32 = 2
    > scale = 100.0; let f = |x| f(x) + 1.0
    > (f(3.0), slope(3.0))
    (7, 12) : (f32, f32)
    > let pair = (|x: f32| x, clock())
    E1102`));

test("a linear value lasts until it is used", () =>
  expectTranscript(`
    > let d = map_to_device([1.0])
    d: DeviceTensor<f32, [1]> = DeviceTensor { mapped: [1] }
    > sum(d.view())
    1 : f32
    > (d.unmap(), d.unmap())
    E1402
    > d.unmap()
    [1] : f32[1]
    > d.unmap()
    E1101`));

test("a new definition replaces the old one for its users", () =>
  expectTranscript(`
    > const N = 2; fn g(x: f32) -> f32[N] = x * ones([N]) fn h(x: f32) -> f32 = sum(g(x))
    > const N = 3; h(1.0)
    3 : f32
    > fn g(x: f32) -> f32[N] = wrong
    E1101
    > fn g() -> f32 = 1.0
    E1103 note: \`h\` is set aside until it checks again
    > h(1.0)
    E1101
    > fn g(x: f32) -> f32[1] = [-x]; h(1.0)
    -1 : f32
    > :type h
    fn h(x: f32) -> f32`));

test("a value outlives its type's definition", () =>
  expectTranscript(`
    > type P is { a: f32 }; implement P { fn one(&self) -> f32 = 1.0 fn get(&self) -> f32 = self.a }
    > let p = adam_init(P { a: 5.0 }).m
    p: P = P { a: 0 }
    > type P is { a: f32 }; implement P { fn one(&self) -> f32 = 2.0 }
    > (p.one(), p.get())
    (2, 0) : (f32, f32)
    > type P is { b: f32, a: f32 }; fn b(p: P) -> f32 = p.b
    > b(p)
    E1102
    > p.a
    0 : f32`));

test("files are read when they are imported or loaded, and not between", async () => {
  const folder = folderWith({
    "a.qn": 'import "./b.qn" as b;\nlet y = b.f();\nprint("loaded");\nfn main() { print("main"); }',
    "b.qn": "fn f() -> i32 = 1",
  });
  const enter = await openSession();
  expect(await enter(`:load ${folder}/a.qn`)).toBe("loaded");
  writeFileSync(join(folder, "b.qn"), "fn f() -> i32 = 2");
  expect(await enter("(y, b.f())")).toBe("(1, 1) : (i32, i32)");
  expect(await enter(`import "${folder}/b.qn" as b; b.f()`)).toBe("2 : i32");
  expect(await enter('import "./absent.qn" as b')).toBe("E1101");
  expect(await enter("b.f()")).toBe("2 : i32");
});

test("an entry goes on until it is whole", () => {
  const unfinished = [
    "f(1,",
    "let x =",
    "x |>",
    "fn f() -> f32",
    "@grad",
    "/// Doc.",
    "fn f() {\nlet = ;",
    'if a {\nf("b)',
  ];
  const finished = [
    "let x = 1",
    "x # (",
    "f(1]",
    'f("a)',
    "fn f();",
    "let x =\n",
    "1 1",
    "//(x)",
    "type P is { a: f32 }",
  ];
  expect([...unfinished, ...finished].filter(isUnfinished)).toEqual(unfinished);
});

describe("the command", () => {
  const piped = (input: string, ...flags: string[]) =>
    spawnSync(process.execPath, [binary, "repl", ...flags], {
      input,
      encoding: "utf8",
      env: { ...process.env, CC: "false" },
    });

  test("reads a pipe", () => {
    const input =
      "fn é(x: f32)\r\n  -> f32 {\r\n\r\n  x + 1.0 }\r\né(1.0)\r\n  |> é\r\n[1].at(4)\n:tpye\nexit()\n:t é(0.0)\n:help\n:q\n1";
    const { status, stdout, stderr } = piped(input, "--backend", "wasm");
    expect(stdout).toMatch(/^3 : f32\nf32\nEnter .*:load FILE.*running\.\n$/s);
    expect(stderr).toMatch(/<entry 3>:1:1.*\[1\]\.at\(4\).*did you mean `:type`.*`:quit` leaves/s);
    expect(status).toBe(1);
  });

  test("runs on the back end that is named", () => {
    expect(piped("1", "--backend", "native")).toMatchObject({
      status: 1,
      stdout: "",
      stderr: expect.stringContaining("false"),
    });
  });

  const script = process.platform === "linux" && onPath("script");

  test.skipIf(!script)(
    needing(script, "util-linux's script", "on a terminal, completes, recalls and survives Ctrl-C"),
    async () => {
      const history = join(folderWith({ history: "remembered * 2\n" }), "history");
      const env = { ...process.env, TERM: "xterm", NO_COLOR: "1", QUOIN_HISTORY: history };
      const terminal = spawn("script", ["-qec", `'${process.execPath}' '${binary}' repl --backend wasm`, "/dev/null"], {
        env,
      });
      onTestFinished(() => void terminal.kill());
      let screen = "";
      terminal.stdout.setEncoding("utf8").on("data", (text) => {
        screen += text;
      });
      const type = async (keys: string, awaited: RegExp) => {
        screen = "";
        terminal.stdin.write(keys);
        await expect.poll(() => screen, { timeout: 60_000, interval: 10 }).toMatch(awaited);
      };
      await type("", /quoin> /);
      await type("\x1b[A", /remembered \* 2/);
      await type("\x03", /\^C.*quoin> /s);
      // Large enough to travel in several pieces.
      await type("let mut remembered = arange(1000000) as i64\r", /remembered: i64\[1000000\].*quoin> /s);
      await type('{ remembered[0] = 7; print("spin", "ning"); while true {} }\r', /spin ning/);
      await type("\x03", /interrupted.*quoin> /s);
      await type("sum(rememb\t", /ered/);
      await type(")\r", /499999500000 : i64.*quoin> /s);
      terminal.stdin.write("\x04");
      expect(await new Promise((done) => terminal.on("close", done))).toBe(0);
      expect(readFileSync(history, "utf8")).toMatch(/^remembered \* 2\nlet mut .*\nsum\(remembered\)\n$/s);
    },
  );
});
