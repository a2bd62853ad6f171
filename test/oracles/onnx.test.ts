// Runs the operator cases that the `onnx` package ships, wherever Quoin has a counterpart.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { isWhole, needing, pythonWith } from "../support/outside.ts";
import { judge } from "./judge.ts";
import { readSuite } from "./suite.ts";

interface Survey {
  readonly version: string;
  /** For each case that does not apply, the reason. */
  readonly excluded: Readonly<Record<string, string>>;
}

const python = pythonWith("onnx");
const suite = python ? readSuite<Survey>(python, "onnx_cases") : undefined;
const { cases = [], excluded = {}, version } = suite ?? {};

/** These repeat other cases, with the operator spelled out in simpler ones. */
const isExpanded = (name: string) => name.includes("_expanded");

judge(cases.filter(({ name }) => isWhole || !isExpanded(name)));

test.skipIf(!python)(
  needing(python, "Python with onnx", "the docs count the cases, and those that do not apply"),
  (context) => {
    const page = readFileSync("docs/oracles.md", "utf8");
    context.skip(!page.includes(`onnx ${version}`), `the docs count the cases of another version than ${version}`);
    const counts = (names: readonly string[]) =>
      [false, true].map((expanded) => names.filter((name) => isExpanded(name) === expanded).length).join(" | ");
    const reasons = Object.entries(excluded).map(([name, reason]) => ({ name, reason: reason.split(":")[0] }));
    const applicable = cases.map(({ name }) => name);
    const rows = [
      `| shipped | ${counts([...applicable, ...Object.keys(excluded)])} |`,
      `| run | ${counts(applicable)} |`,
      `| **passed** | ${counts(applicable)} |`,
      `| not applicable | ${counts(Object.keys(excluded))} |`,
      ...Array.from(new Set(reasons.map(({ reason }) => reason)), (reason) => {
        return `| ${reason} | ${counts(reasons.filter((each) => each.reason === reason).map(({ name }) => name))} |`;
      }),
    ];
    expect(rows.filter((row) => !page.includes(row)).join("\n")).toBe("");
  },
);
