// The progress bar. It is drawn only when the program reports, so it needs no timer and works inside a native call.

export interface Terminal {
  stderr(text: string): void;
  /** The columns of standard error, if it is a terminal. */
  terminalWidth(): number | undefined;
  /** In seconds. */
  now(): number;
}

const secondsPerFrame = 0.08;
const secondsPerLine = 5;
const barWidth = 24;
const eraseLine = "\r\x1b[K";

function showDuration(seconds: number): string {
  const whole = Math.round(seconds);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const pad = (part: number) => `${part}`.padStart(2, "0");
  return `${hours > 0 ? `${hours}:${pad(minutes)}` : minutes}:${pad(whole % 60)}`;
}

interface Task {
  readonly total: number;
  readonly startedAt: number;
  readonly doneAtStart: number;
  done: number;
  shownAt: number;
}

export class Progress {
  private task: Task | undefined;
  private isOnScreen = false;

  constructor(private readonly terminal: Terminal) {}

  report(done: number, total: number, note: string): void {
    const { terminal, task: last } = this;
    const [now, width] = [terminal.now(), terminal.terminalWidth()];
    const isNew = !last || last.total !== total || done < last.done;
    const task = isNew ? { total, startedAt: now, doneAtStart: done, done, shownAt: now } : last;
    const endsNow = done >= total && (isNew || task.done < total);
    const isDue = width
      ? !this.isOnScreen || now - task.shownAt >= secondsPerFrame
      : now - task.shownAt >= secondsPerLine;
    this.task = task;
    task.done = done;
    if (!endsNow && (!isDue || done >= total)) return;
    task.shownAt = now;

    const share = total > 0 ? Math.min(1, Math.max(0, done / total)) : 1;
    const elapsed = now - task.startedAt;
    const left = (elapsed * (total - done)) / (done - task.doneAtStart);
    const time = endsNow ? `in ${showDuration(elapsed)}` : Number.isFinite(left) ? `${showDuration(left)} left` : "";
    const parts = [`${Math.floor(share * 100)}%`.padStart(4), `${done}/${total}`, time, note.replace(/\p{Cc}/gu, " ")];
    const text = parts.filter((part) => part !== "").join("  ");
    if (width) {
      // A line that wrapped could not be erased.
      const line = `${"█".repeat(Math.floor(share * barWidth)).padEnd(barWidth, "░")} ${text}`.slice(0, width - 1);
      terminal.stderr(eraseLine + line + (endsNow ? "\n" : ""));
      this.isOnScreen = !endsNow;
    } else terminal.stderr(`${text.trimStart()}\n`);
  }

  /** Makes way for other output. The next report brings the bar back. */
  erase(): void {
    if (this.isOnScreen) this.terminal.stderr(eraseLine);
    this.isOnScreen = false;
  }
}
