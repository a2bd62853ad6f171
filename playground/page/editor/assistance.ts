// Hover and completion.
import { autocompletion, type CompletionContext, type CompletionResult } from "@codemirror/autocomplete";
import type { Extension } from "@codemirror/state";
import { type EditorView, hoverTooltip, type Tooltip } from "@codemirror/view";
import type { Compiler } from "../compiler.ts";
import { element, markdown } from "../dom.ts";

const card = (code: string | undefined, doc: string | undefined): HTMLElement =>
  element("div", "card", code ? element("pre", "", code) : "", ...markdown(doc ?? ""));

const wordSoFar = /^[\p{L}\p{M}\p{N}_]*$/u;

export function assistance(compiler: Compiler): Extension {
  async function hover({ state }: EditorView, offset: number): Promise<Tooltip | null> {
    const result = await compiler.ask("hover", state.doc.toString(), offset);
    if (result.kind !== "answer" || !result.answer) return null;
    const { from, to, code, doc } = result.answer;
    return { pos: from, end: to, above: true, create: () => ({ dom: card(code, doc) }) };
  }

  async function complete(context: CompletionContext): Promise<CompletionResult | null> {
    // A dot after a digit or another dot is part of a number or a range.
    const isInvited = context.matchBefore(/[\p{L}_][\p{L}\p{M}\p{N}_]*\.?|[)\]]\./u) !== null;
    if (!context.explicit && !isInvited) return null;
    const result = await compiler.ask("complete", context.state.doc.toString(), context.pos);
    if (result.kind !== "answer") return null;
    const options = result.answer.items.map(({ label, kind, insert, detail, doc }, rank) => ({
      label,
      type: kind,
      apply: insert,
      detail,
      sortText: `${rank}`.padStart(6, "0"),
      info: doc ? () => card(detail, doc) : undefined,
    }));
    return { from: result.answer.from, options, validFor: wordSoFar };
  }

  return [hoverTooltip(hover, { hideOnChange: true }), autocompletion({ override: [complete], icons: false })];
}
