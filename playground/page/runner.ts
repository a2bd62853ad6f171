// Runs and stops a program, and shows what it says.
import type { Progress, Report } from "../worker/reporter.ts";
import { Tail } from "../worker/tail.ts";
import { Compiler, type Result } from "./compiler.ts";
import { Curve } from "./curve.ts";
import { byId, part } from "./dom.ts";

/** In milliseconds. Laying out a full screen of text on every frame would slow typing. */
const drawingInterval = 80;

export class Runner {
  readonly curve = new Curve();
  private readonly compiler = new Compiler((report) => this.receive(report));
  private readonly button = part("run");
  private output = new Tail();
  private progress: Progress | undefined;
  private timer: ReturnType<typeof setTimeout> | undefined;
  /** Counts runs, so that one that was given up does not write over the next. */
  private turn = 0;

  get isRunning(): boolean {
    return this.compiler.isBusy;
  }

  stop(): void {
    if (this.isRunning) this.compiler.stop();
  }

  clear(): void {
    this.stop();
    this.turn++;
    this.output = new Tail();
    this.progress = undefined;
    this.curve.clear();
    this.draw();
    this.show("idle", "");
  }

  async run(text: string): Promise<void> {
    this.clear();
    this.show("running", "Running…");
    const [turn, startedAt] = [this.turn, performance.now()];
    const backend = byId("backend", HTMLSelectElement).value === "webgpu" ? "webgpu" : "wasm";
    const result = await this.compiler.ask("run", text, backend);
    if (turn !== this.turn) return;
    this.draw();
    this.conclude(result, `${((performance.now() - startedAt) / 1000).toFixed(2)} s`);
  }

  private conclude(result: Result<"run">, time: string): void {
    if (result.kind === "stopped") this.show("stopped", `Stopped after ${time}`);
    else if (result.kind === "fault") this.show("failed", "Failed", `The compiler failed: ${result.message}`);
    else if (result.answer.kind === "failed") this.show("failed", "Failed", result.answer.message);
    else if (result.answer.status === 0) this.show("finished", `Finished in ${time}`);
    else this.show("failed", `Exited with status ${result.answer.status}`);
  }

  private show(state: "idle" | "running" | "finished" | "stopped" | "failed", status: string, failure = ""): void {
    part("output").dataset.state = this.button.dataset.state = state;
    part("run-label").textContent = state === "running" ? "Stop" : "Run";
    part("run-status").textContent = status;
    part("failure").textContent = failure;
  }

  private receive({ output, points, progress }: Report): void {
    this.output.append(output);
    for (const point of points) this.curve.add(point);
    this.progress = progress;
    this.timer ??= setTimeout(() => this.draw(), drawingInterval);
  }

  private draw(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    const [log, printed] = [part("log"), part("printed")];
    const isFollowing = log.scrollHeight - log.scrollTop - log.clientHeight < 30;
    const { text, dropped } = this.output.read();
    if (printed.textContent !== text) printed.textContent = text;
    part("dropped").textContent =
      dropped > 0 ? `The first ${dropped.toLocaleString("en")} characters are not kept.` : "";
    part("progress").hidden = !this.progress;
    if (this.progress) {
      const { done, total, note } = this.progress;
      byId("progress-bar", HTMLProgressElement).value = total > 0 ? done / total : 1;
      part("progress-note").textContent = `${done}/${total}  ${note}`;
    }
    this.curve.draw();
    if (isFollowing) log.scrollTop = log.scrollHeight;
  }
}
