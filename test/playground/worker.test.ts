// The playground's tour, links and reports, through the modules that its page and its workers use.
import { readFileSync } from "node:fs";
import { deflateSync } from "node:zlib";
import { beforeAll, describe, expect, test } from "vitest";
import { programLink, readLink } from "../../playground/page/link.ts";
import { solved, steps } from "../../playground/tour/steps.ts";
import { dataFiles } from "../../playground/worker/data-files.ts";
import { analyse, format } from "../../playground/worker/editing.ts";
import { fetchNamedFiles } from "../../playground/worker/host.ts";
import { list } from "../../playground/worker/listings.ts";
import { LossReader, type Point } from "../../playground/worker/losses.ts";
import { type Report, Reporter } from "../../playground/worker/reporter.ts";
import { run } from "../../playground/worker/running.ts";
import { Tail } from "../../playground/worker/tail.ts";

const fileOf = (text: string) => ({ path: "main.qn", text });

const codesOf = async (text: string) => (await analyse(fileOf(text))).problems.map(({ code }) => code);

async function ran(text: string) {
  const reports: Report[] = [];
  const outcome = await run(fileOf(text), "wasm", (report) => reports.push(report));
  const losses = reports.flatMap(({ points }) =>
    points.filter(({ series }) => series === "loss").map(({ loss }) => loss),
  );
  return { outcome, losses, printed: reports.map(({ output }) => output.text).join("") };
}

beforeAll(() => fetchNamedFiles(dataFiles.join(), async (path) => new Uint8Array(readFileSync(`examples/${path}`))));

describe("the tour", () => {
  /** What each step reports at first, what it prints if it runs, and what it prints once its task is done. */
  const expected: Readonly<Record<string, { codes?: string[]; before?: RegExp; after: RegExp; trains?: true }>> = {
    bug: { codes: ["E1312"], after: /^\[\[6, 1, 0, 0\], \[15, 10, 5, 0\]\]\n\[7, 30\]\n$/ },
    sizes: { codes: ["E1301"], after: /^\[\[2, 3, 1\], \[4, 5, 1\]\]\n\[1000, 65\]\n$/ },
    proofs: { codes: ["E1313"], after: /^\[8, 10, 8\]\n$/ },
    subscripts: { codes: ["E1315"], after: /^\[1, -2, 5, -1\]\n5\n$/ },
    silent: { codes: ["W2001"], before: /^1\.33333/, after: /^0\n$/ },
    derivatives: { before: /: 12\nSpring { stiffness: 7, stretch: \[10, 20, 30\] }\n$/, after: /: 6\n/ },
    descent: { before: /y = 1\.5 x \+ 1\.7\n$/, after: /y = 3\.0 x \+ 2\.0\n$/, trains: true },
    fusion: { before: /^\[\[0\.25, 0\.25, 0\.25, 0\.25\]/, after: /^\[\[0\.5, 0\.5, 0\.5, 0\.5\]/ },
    network: { before: /accuracy 0\.[4-8]\d\n$/, after: /accuracy (0\.9[7-9]|1\.00)\n$/, trains: true },
    images: { before: /accuracy 0\.[78]\d\n$/, after: /accuracy 0\.[78]\d\n$/, trains: true },
  };

  test.for(steps)("$name", async (step) => {
    const { codes = [], before, after, trains } = expected[step.name];
    expect(solved(step)).not.toBe(step.program);
    expect(await codesOf(step.program)).toEqual(codes);
    // One pass over the images shows that they are learnt, and spares the suite the others.
    const briefly = (text: string) => ran(text.replace(/Epochs = \d+/, "Epochs = 1"));
    if (before) expect((await briefly(step.program)).printed).toMatch(before);
    expect(await codesOf(solved(step))).toEqual([]);
    const { outcome, printed, losses } = await briefly(solved(step));
    expect(outcome).toEqual({ kind: "finished", status: 0 });
    expect(printed).toMatch(after);
    if (trains) expect(losses.at(-1)).toBeLessThan(losses[0] / 2);
    expect(format(fileOf(step.program))).toBe(step.program);
  });

  test("what the lessons say of fixes, callers and fusion is so", async () => {
    const [proofs, fusion] = steps.filter(({ name }) => name === "proofs" || name === "fusion");
    const [{ fixes }] = (await analyse(fileOf(proofs.program))).problems;
    const [{ from, to, insert }] = fixes[0].changes;
    expect(proofs.program.slice(0, from) + insert + proofs.program.slice(to)).toBe(solved(proofs));
    const seven = solved(proofs).replace("H=8", "H=7");
    expect((await analyse(fileOf(seven))).problems.map((each) => seven.split("\n")[each.line - 1])).toEqual([
      expect.stringContaining("H=7"),
    ]);
    const oneKernel = /^plan soften .*\n.* = kernel .*max.*exp.*sum.*divide, sqrt.*\n {2}release.*\n {2}yield/;
    expect(await list(fileOf(solved(fusion)), "plan")).toEqual({
      kind: "code",
      code: expect.stringMatching(oneKernel),
    });
  });
});

test.for([
  ['print(1);\nassert(false, "no luck");', /no luck\n.*main\.qn:2:1/],
  ['let x: f32[?N] = load("mine.npy");', /the playground has no such file.*data\/penguins\.csv/s],
  ['save("x.npy", [1.0]);', /the playground cannot write files/],
  ["fn main(n: i32) -> i32 = n", /needs a value for `n`.*give it a default/s],
  ["let x = ;", /^error\[E1/],
] as const)("a run that fails says where and why: %s", async ([text, message]) => {
  expect((await ran(text)).outcome).toEqual({ kind: "failed", message: expect.stringMatching(message) });
});

describe("a link", () => {
  const text = '# größe 😀\nprint("<b>&%#</b>");\n';

  test.for(["", text])("gives back its program: %j", async (text) => {
    expect(await readLink(await programLink(text))).toEqual({ kind: "program", text });
  });

  test("never gives another program when it is cut or changed", async () => {
    const link = await programLink(text);
    const refusal = { kind: "refused", reason: expect.stringContaining("damaged") };
    for (let at = 2; at < link.length; at++) {
      expect(await readLink(link.slice(0, at))).toEqual(refusal);
      const changed = await readLink(link.slice(0, at) + (link[at] === "A" ? "g" : "A") + link.slice(at + 1));
      // A few bits are only padding.
      expect([refusal, { kind: "program", text }]).toContainEqual(changed);
    }
  });

  test("is refused if it unpacks to too much", async () => {
    const link = `#code=${deflateSync(" ".repeat(2_000_000)).toString("base64url")}`;
    expect(await readLink(link)).toEqual({ kind: "refused", reason: expect.stringContaining("megabyte") });
  });
});

describe("the loss curve", () => {
  function pointsOf(...pieces: string[]) {
    const points: Point[] = [];
    const reader = new LossReader((point) => points.push(point));
    for (const piece of pieces) reader.readOutput(piece);
    reader.finish();
    return points.map(({ series, step, loss }) => `${series} ${step} ${loss}`);
  }

  test("reads the usual ways to print a loss", () => {
    const pieces = ["loss 2.5\nno loss here\nloss: 1e-", "3\nepoch 1 step 10, loss=-4 val_loss 7\n", "test loss NaN"];
    expect(pointsOf(...pieces)).toEqual([
      "loss 1 2.5",
      "loss 2 0.001",
      "loss 10 -4",
      "val_loss 10 7",
      "test loss 1 NaN",
    ]);
  });

  test("goes on when the steps start again", () => {
    const points = pointsOf(...[0, 50, 0, 50].map((step) => `step ${step} loss 1\n`));
    expect(points).toEqual(["loss 0 1", "loss 50 1", "loss 100 1", "loss 150 1"]);
  });

  test("thins a long run, and keeps its end", () => {
    const points = pointsOf("loss 1\n".repeat(49_999), "loss 0\n");
    expect(points.length).toBeLessThan(5000);
    expect(points.at(-1)).toBe("loss 50000 0");
  });
});

test("a flood reaches the page in few messages, which hold its end and count the rest", () => {
  const shown = new Tail();
  let [messages, seconds, written] = [0, 0, 0];
  const receive = ({ output }: Report) => {
    messages++;
    shown.append(output);
  };
  const reporter = new Reporter(receive, () => seconds);
  for (let line = 0; line < 100_000; line++, seconds += 1e-6) {
    reporter.write(`${line}\n`);
    written += `${line}\n`.length;
    if (line === 10) expect(messages).toBe(11);
  }
  reporter.finish();
  const text = Array.from({ length: 2000 }, (_, line) => `${98_000 + line}\n`).join("");
  expect(shown.read()).toEqual({ text, dropped: written - text.length });
  expect(messages).toBeLessThan(2100);
});
