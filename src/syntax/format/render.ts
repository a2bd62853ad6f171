// Chooses where a layout breaks, and gives its lines.
import { columnsOf, indent, isSequence, type Layout, newline, widthOf } from "./layout.ts";

const pageWidth = 120;
const indentWidth = 4;
const commentGap = 2;
/** The comments of lines whose lengths differ by more are not aligned. */
const farApart = 24;

interface Task {
  readonly layout: Layout;
  readonly margin: number;
  readonly isFlat: boolean;
}

interface Line {
  readonly code: string;
  /** One that follows code. */
  readonly comment?: string;
}

/** Whether `first`, and the stack of tasks after it, reach a place where a line can break within `room` columns. */
function fits(first: Task, rest: readonly Task[], room: number): boolean {
  const tasks = [first];
  for (let left = room, waiting = rest.length; left >= 0; ) {
    const task = tasks.pop() ?? rest[--waiting];
    if (!task) return true;
    const { layout } = task;
    if (task.isFlat || typeof layout === "string") left -= widthOf(layout);
    else if (isSequence(layout)) pushAll(tasks, task, layout);
    else if (layout.kind === "flat") left -= layout.width;
    else if (layout.kind === "ifBroken") left -= layout.text.length;
    else if (layout.kind === "indent" || layout.kind === "group") tasks.push({ ...task, layout: layout.contents });
    else if (layout.kind === "choice") pushAll(tasks, task, layout.options.slice(-1));
    else if (layout.kind === "below" && task === first) {
      return fits({ ...task, layout: layout.contents }, rest, pageWidth - task.margin - indentWidth);
    } else return true;
  }
  return false;
}

function pushAll(tasks: Task[], { margin, isFlat }: Task, layouts: readonly Layout[]): void {
  for (let i = layouts.length - 1; i >= 0; i--) tasks.push({ layout: layouts[i], margin, isFlat });
}

class Page {
  readonly lines: Line[] = [];
  private code = "";
  private column = 0;

  get room(): number {
    return pageWidth - this.column;
  }

  write(text: string): void {
    this.code += text;
    this.column += columnsOf(text);
  }

  comment(text: string): void {
    const code = this.code.trimEnd();
    this.lines.push(code ? { code, comment: text } : { code: this.code + text });
    this.code = "";
  }

  startLine(margin: number, afterBlank: boolean): void {
    const code = this.code.trimEnd();
    if (code) this.lines.push({ code });
    if (afterBlank && this.lines.at(-1)?.code) this.lines.push({ code: "" });
    this.code = " ".repeat(margin);
    this.column = margin;
  }
}

function linesOf(whole: Layout): readonly Line[] {
  const page = new Page();
  const tasks: Task[] = [{ layout: [whole, newline], margin: 0, isFlat: false }];
  for (let task = tasks.pop(); task; task = tasks.pop()) {
    const { layout, margin, isFlat } = task;
    if (typeof layout === "string") page.write(layout);
    else if (isSequence(layout)) pushAll(tasks, task, layout);
    else {
      switch (layout.kind) {
        case "line":
          if (isFlat) page.write(layout.flat);
          else page.startLine(margin, false);
          break;
        case "newline":
          page.startLine(margin, layout.blank);
          break;
        case "comment":
          page.comment(layout.text);
          break;
        case "ifBroken":
          if (!isFlat) page.write(layout.text);
          break;
        case "indent":
          tasks.push({ layout: layout.contents, margin: margin + indentWidth, isFlat });
          break;
        case "below":
          tasks.push({ layout: indent(newline, layout.contents), margin, isFlat });
          break;
        case "flat":
        case "group": {
          const stays = isFlat || layout.kind === "flat" || fits({ layout, margin, isFlat: true }, tasks, page.room);
          tasks.push({ layout: layout.contents, margin, isFlat: stays });
          break;
        }
        case "choice": {
          const options = layout.options.map((option) => ({ layout: option, margin, isFlat }));
          tasks.push(options.find((option) => isFlat || fits(option, tasks, page.room)) ?? options[options.length - 1]);
        }
      }
    }
  }
  return page.lines;
}

/** The comments that end neighbouring lines start in one column, if the page has room for that. */
function alignComments(run: readonly Line[]): string[] {
  const widest = (part: (line: Line) => string) => run.reduce((most, line) => Math.max(most, columnsOf(part(line))), 0);
  const column = widest(({ code }) => code);
  const aligns = column + commentGap + widest(({ comment }) => comment ?? "") <= pageWidth;
  return run.map(
    ({ code, comment }) => code + " ".repeat(commentGap + (aligns ? column - columnsOf(code) : 0)) + comment,
  );
}

export function render(layout: Layout): string[] {
  const runs: Line[][] = [];
  for (const line of linesOf(layout)) {
    const run = runs.at(-1);
    const above = run?.at(-1);
    const isNear = above?.comment && Math.abs(above.code.length - line.code.length) <= farApart;
    if (run && line.comment && isNear) run.push(line);
    else runs.push([line]);
  }
  return runs.flatMap((run) => (run[0].comment ? alignComments(run) : run[0].code));
}
