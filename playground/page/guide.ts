// The list of programs, and the lesson that goes with the open one.
import { solved, steps } from "../tour/steps.ts";
import { button, byId, element, markdown, part } from "./dom.ts";
import { ownProgram, type Program, type Shelf, tour } from "./shelf.ts";

const ownLesson =
  "Shapes and errors appear as you type. Print `loss` and a number to draw a curve. You can `load` " +
  '`"data/penguins.csv"`, `"data/seattle-weather.csv"` and the images of the tour\'s last step.\n\n' +
  "Your edits stay in this browser, under the program's first line. To remove a program, empty it.";

const starter = "# My program\nlet x = linspace(0.0, 1.0, 5);\nprint(x * x);\n";

export interface GuideActions {
  pick(program: Program): void;
  /** Gives the open program this text, in a way that can be undone. */
  rewrite(text: string): void;
}

export class Guide {
  private readonly picker = byId("picker", HTMLSelectElement);
  private readonly reset = byId("reset", HTMLButtonElement);
  private current = tour[0];

  constructor(
    private readonly shelf: Shelf,
    private readonly actions: GuideActions,
  ) {
    this.picker.addEventListener("change", () => actions.pick(shelf.find(this.picker.value) ?? ownProgram(starter)));
    this.reset.addEventListener("click", () => actions.rewrite(this.current.original));
    part("previous").addEventListener("click", () => actions.pick(tour[tour.indexOf(this.current) - 1]));
    part("next").addEventListener("click", () =>
      actions.pick(tour[tour.indexOf(this.current) + 1] ?? ownProgram(starter)),
    );
    part("answer").addEventListener("click", () => this.current.step && actions.rewrite(solved(this.current.step)));
    part("stops").append(...tour.map((program, position) => this.stop(program, position)));
  }

  show(program: Program): void {
    const { step } = program;
    const position = tour.indexOf(program);
    this.current = program;
    part("guide-place").textContent = step ? `Step ${position + 1} of ${tour.length}` : "Playground";
    part("guide-title").textContent = step?.title ?? "Write your own";
    part("lesson").replaceChildren(...markdown(step?.lesson ?? ownLesson));
    part("task").replaceChildren(...markdown(step?.task ?? ""));
    part("exercise").hidden = !step;
    part("previous").hidden = position <= 0;
    part("next").textContent = !step ? "Take the tour" : position + 1 < tour.length ? "Next" : "Write your own";
    Array.from(part("stops").children).forEach((stop, other) => {
      stop.ariaCurrent = other === position ? "step" : null;
    });
    this.refresh();
  }

  /** Titles follow edits. */
  refresh(): void {
    const { shelf, current } = this;
    const options = (programs: readonly Program[]) => programs.map((each) => new Option(shelf.titleOf(each), each.id));
    const own = shelf.find(current.id) ? shelf.own() : [...shelf.own(), current];
    this.picker.replaceChildren(
      group("Tour", options(tour)),
      group("Yours", [...options(own), new Option("New program", "new")]),
    );
    this.picker.value = current.id;
    this.reset.hidden = !current.step || !shelf.isEdited(current);
  }

  private stop(program: Program, position: number): HTMLElement {
    const stop = button("stop", () => this.actions.pick(program));
    stop.title = stop.ariaLabel = `Step ${position + 1}: ${steps[position].title}`;
    // The list of programs serves the keyboard, with one stop in place of ten.
    stop.tabIndex = -1;
    return stop;
  }
}

function group(label: string, options: readonly HTMLOptionElement[]): HTMLOptGroupElement {
  return Object.assign(element("optgroup", "", ...options), { label });
}
