// The editor, and the checking that follows every edit.
import { acceptCompletion, closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab, isolateHistory } from "@codemirror/commands";
import { bracketMatching, indentOnInput, indentUnit } from "@codemirror/language";
import { type Diagnostic, nextDiagnostic, setDiagnostics } from "@codemirror/lint";
import { search, searchKeymap } from "@codemirror/search";
import { type ChangeSpec, EditorState, type Extension } from "@codemirror/state";
import {
  EditorView,
  highlightActiveLine,
  highlightActiveLineGutter,
  highlightSpecialChars,
  keymap,
  lineNumbers,
} from "@codemirror/view";
import type { Problem } from "../../worker/editing.ts";
import { Compiler, Refresher } from "../compiler.ts";
import { element, withCode } from "../dom.ts";
import { detailsOf, listProblems, type ProblemActions, showVerdict, summarise } from "../problems.ts";
import { assistance } from "./assistance.ts";
import { difference, samePlace } from "./difference.ts";
import { colours, indentation, quoinLanguage } from "./language.ts";
import { remarks, setRemarks } from "./remarks.ts";
import { wrapping } from "./wrapping.ts";

const typingDelay = 120;

const basics: Extension = [
  lineNumbers(),
  highlightActiveLine(),
  highlightActiveLineGutter(),
  highlightSpecialChars(),
  wrapping,
  EditorView.contentAttributes.of({ "aria-label": "Program" }),
  history(),
  search({ top: true }),
  quoinLanguage,
  colours,
  indentUnit.of(indentation),
  indentOnInput(),
  bracketMatching(),
  closeBrackets(),
  keymap.of([
    ...closeBracketsKeymap,
    ...defaultKeymap,
    ...historyKeymap,
    ...searchKeymap,
    { key: "F8", run: nextDiagnostic },
    { key: "Tab", run: acceptCompletion },
    indentWithTab,
  ]),
];

export class Editor {
  private readonly compiler = new Compiler();
  private readonly checking = new Refresher(this.compiler, () => this.check());
  private readonly view: EditorView;
  private readonly extensions: Extension;
  /** The programs that were open before, each with its cursor and what it can undo. */
  private readonly setAside = new Map<string, EditorState>();
  private id = "";
  /** The last check, whose offsets hold only for its text. */
  private checked: { readonly text: string; readonly problems: readonly Problem[] } | undefined;

  constructor(parent: HTMLElement, onEdit: (text: string) => void) {
    this.view = new EditorView({ parent });
    this.extensions = [
      keymap.of([{ key: "Mod-.", run: () => this.fixNearest(), preventDefault: true }]),
      basics,
      remarks,
      assistance(this.compiler),
      EditorView.updateListener.of(({ docChanged }) => {
        if (!docChanged) return;
        this.checking.request(typingDelay);
        onEdit(this.text);
      }),
    ];
  }

  get text(): string {
    return this.view.state.doc.toString();
  }

  open(id: string, text: string): void {
    this.setAside.set(this.id, this.view.state);
    this.id = id;
    const kept = this.setAside.get(id);
    this.view.setState(
      kept?.doc.toString() === text ? kept : EditorState.create({ doc: text, extensions: this.extensions }),
    );
    this.view.scrollDOM.scrollTo(0, 0);
    listProblems([], this.actions);
    showVerdict("waiting", "Checking…");
    this.checking.request(0);
  }

  rewrite(text: string): void {
    if (text !== this.text) this.change(difference(this.text, text));
  }

  /** Gives the reason if it cannot be done. */
  async format(): Promise<string | undefined> {
    const { text } = this;
    const result = await this.compiler.ask("format", text, undefined);
    if (result.kind === "stopped" || text !== this.text) return undefined;
    if (result.kind === "fault") return `The compiler failed: ${result.message}`;
    if (result.answer === undefined) return "This program has a syntax error, so it cannot be formatted yet.";
    const formatted = result.answer;
    if (formatted === text) return undefined;
    const anchor = samePlace(text, this.view.state.selection.main.head, formatted);
    this.change(difference(text, formatted), { anchor });
    return undefined;
  }

  private change(changes: ChangeSpec, selection?: { anchor: number }): void {
    this.view.dispatch({ changes, selection, annotations: isolateHistory.of("full") });
  }

  private get isChecked(): boolean {
    return this.checked?.text === this.text;
  }

  private readonly actions: ProblemActions = {
    reveal: ({ from, to }) => {
      if (this.isChecked) this.view.dispatch({ selection: { anchor: from, head: to }, scrollIntoView: true });
      this.view.focus();
    },
    apply: ({ changes }) => {
      if (this.isChecked) this.change(changes);
      this.view.focus();
    },
  };

  private fixNearest(): boolean {
    const { head } = this.view.state.selection.main;
    const distance = ({ from, to }: Problem) => Math.max(from - head, head - to, 0);
    const fixable = this.checked?.problems.filter(({ fixes }) => fixes.length > 0) ?? [];
    const [nearest] = fixable.sort((a, b) => distance(a) - distance(b));
    if (nearest) this.actions.apply(nearest.fixes[0]);
    return true;
  }

  private underlineOf(problem: Problem): Diagnostic {
    const { from, to, severity, message, fixes } = problem;
    return {
      ...{ from, to, severity, message },
      renderMessage: () => element("div", "card", element("strong", "", ...withCode(message)), ...detailsOf(problem)),
      actions: fixes.map((fix) => ({ name: fix.title.replaceAll("`", ""), apply: () => this.actions.apply(fix) })),
    };
  }

  private async check(): Promise<void> {
    const { text, view } = this;
    const result = await this.compiler.ask("analyse", text, undefined);
    if (result.kind === "stopped" || text !== this.text) return;
    const { problems, hints } = result.kind === "answer" ? result.answer : { problems: [], hints: [] };
    this.checked = { text, problems };
    const underlines = problems.map((problem) => this.underlineOf(problem));
    view.dispatch(setDiagnostics(view.state, underlines), { effects: setRemarks.of({ problems, hints }) });
    listProblems(problems, this.actions);
    if (result.kind === "fault") showVerdict("error", `The compiler failed: ${result.message}`);
    else summarise(problems);
  }
}
