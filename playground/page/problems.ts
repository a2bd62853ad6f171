// The list of errors and warnings under the editor.
import { counted } from "../../src/base/counted.ts";
import type { Problem, QuickFix } from "../worker/editing.ts";
import { button, element, markdown, part, withCode } from "./dom.ts";

const maxShown = 30;

export interface ProblemActions {
  reveal(problem: Problem): void;
  apply(fix: QuickFix): void;
}

function noteOf(note: string): HTMLElement {
  const [, kind, text] = /^(?:(\w+): )?(.*)$/s.exec(note) ?? [];
  return element("p", "note", kind ? element("span", "note-kind", `${kind}: `) : "", ...withCode(text));
}

export const detailsOf = ({ label, notes }: Problem): HTMLElement[] => [
  ...(label ? [element("p", "note", ...withCode(label))] : []),
  ...notes.map(noteOf),
];

function itemOf(problem: Problem, { reveal, apply }: ProblemActions): HTMLElement {
  const { severity, code, line, message, fixes, explanation } = problem;
  const heading = button(
    "problem-heading",
    () => reveal(problem),
    element("span", "problem-message", ...withCode(message)),
    element("span", "problem-place", `${code} · line ${line}`),
  );
  const item = element("li", `problem ${severity}`, heading, ...detailsOf(problem));
  item.append(
    ...fixes.map((fix) => button("control fix", () => apply(fix), element("span", "", ...withCode(fix.title)))),
  );
  if (explanation)
    item.append(element("details", "", element("summary", "", `About ${code}`), ...markdown(explanation)));
  return item;
}

export function showVerdict(state: "waiting" | "good" | "warning" | "error", text: string): void {
  const verdict = part("verdict");
  verdict.dataset.state = state;
  // A screen reader speaks each change.
  if (verdict.textContent !== text) verdict.textContent = text;
}

export function listProblems(problems: readonly Problem[], actions: ProblemActions): void {
  part("problems").replaceChildren(...problems.slice(0, maxShown).map((problem) => itemOf(problem, actions)));
}

export function summarise(problems: readonly Problem[]): void {
  const errors = problems.filter(({ severity }) => severity === "error").length;
  const warnings = problems.length - errors;
  const counts = [errors > 0 && counted(errors, "error"), warnings > 0 && counted(warnings, "warning")];
  if (problems.length === 0) showVerdict("good", "Every shape is proved");
  else showVerdict(errors > 0 ? "error" : "warning", counts.filter(Boolean).join(", "));
}
