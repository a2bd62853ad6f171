// The tabs beside the editor: the output, and the code that the compiler generates.

import type { ListingName } from "../worker/listings.ts";
import { Compiler, Refresher } from "./compiler.ts";
import { button, part } from "./dom.ts";
import { createViewer } from "./editor/viewer.ts";

type TabName = "output" | ListingName;

const tabs: Readonly<Record<TabName, { readonly label: string; readonly about: string }>> = {
  output: { label: "Output", about: "" },
  ir: { label: "IR", about: "The tensor IR, after inlining, differentiation and simplification." },
  plan: { label: "Plan", about: "The kernels that are left after fusion, and where each buffer begins and ends." },
  c: { label: "C", about: "The kernels as C for AVX2. This page runs the same plan as WebAssembly." },
  wgsl: { label: "WGSL", about: "The kernels as shaders for WebGPU." },
  cuda: { label: "CUDA", about: "The kernels as CUDA C++ for NVIDIA's GPUs." },
};

// `Object.keys` forgets the type of the keys.
const names = Object.keys(tabs) as TabName[];

const typingDelay = 400;

export class Tabs {
  private readonly compiler = new Compiler();
  private readonly refresher = new Refresher(this.compiler, () => this.list());
  private readonly showCode = createViewer(part("listing-code"));
  private readonly buttons = names.map((name) => button("tab", () => this.select(name), tabs[name].label));
  private selected: TabName = "output";

  constructor(private readonly program: () => string) {
    for (const [position, tab] of this.buttons.entries()) {
      Object.assign(tab, { id: `tab-${names[position]}`, role: "tab" });
      tab.setAttribute("aria-controls", position === 0 ? "output" : "listing");
    }
    part("tabs").append(...this.buttons);
    part("tabs").addEventListener("keydown", (event) => this.move(event));
    this.select("output");
  }

  select(name: TabName): void {
    this.selected = name;
    for (const [position, tab] of this.buttons.entries()) {
      tab.ariaSelected = `${names[position] === name}`;
      tab.tabIndex = names[position] === name ? 0 : -1;
    }
    part("output").hidden = name !== "output";
    part("listing").hidden = name === "output";
    part("listing").setAttribute("aria-labelledby", `tab-${name}`);
    part("listing-about").textContent = tabs[name].about;
    this.programChanged(0);
  }

  programChanged(delay = typingDelay): void {
    if (this.selected === "output") return;
    part("listing").ariaBusy = "true";
    this.refresher.request(delay);
  }

  private move(event: KeyboardEvent): void {
    const at = names.indexOf(this.selected);
    const next = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    const position = (next + names.length) % names.length;
    this.select(names[position]);
    this.buttons[position].focus();
  }

  private async list(): Promise<void> {
    const [name, text] = [this.selected, this.program()];
    if (name === "output") return;
    const result = await this.compiler.ask("list", text, name);
    if (result.kind === "stopped" || name !== this.selected || text !== this.program()) return;
    const listing =
      result.kind === "answer"
        ? result.answer
        : ({ kind: "failed", message: `The compiler failed: ${result.message}` } as const);
    part("listing").ariaBusy = "false";
    part("listing-failure").textContent = listing.kind === "failed" ? listing.message : "";
    part("listing-code").hidden = listing.kind === "failed";
    if (listing.kind === "code") this.showCode(name, listing.code);
  }
}
