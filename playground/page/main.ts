// The entry of the page, which joins its parts.

import { notify, setUpDialogs, setUpTheme, share } from "./chrome.ts";
import { part } from "./dom.ts";
import { Editor } from "./editor/editor.ts";
import { Guide } from "./guide.ts";
import { Navigation } from "./navigation.ts";
import { Runner } from "./runner.ts";
import { Shelf } from "./shelf.ts";
import { Store } from "./storage.ts";
import { Tabs } from "./tabs.ts";

const store = new Store(() => notify("This browser will not store your edits. To keep a program, keep its link."));
const shelf = new Shelf(store);
const runner = new Runner();
const tabs = new Tabs(() => editor.text);

const editor: Editor = new Editor(part("editor"), (text) => {
  navigation.edited(text);
  guide.refresh();
  tabs.programChanged();
});

const guide: Guide = new Guide(shelf, {
  pick: (program) => navigation.pick(program),
  rewrite: (text) => editor.rewrite(text),
});

const navigation = new Navigation(store, shelf, (program) => {
  editor.open(program.id, shelf.textOf(program));
  guide.show(program);
  runner.clear();
  tabs.select("output");
});

function run(): void {
  tabs.select("output");
  void runner.run(editor.text);
  // On a narrow screen the output lies under the editor.
  part("results").scrollIntoView({ block: "nearest" });
}

const runOrStop = () => (runner.isRunning ? runner.stop() : run());
const format = async () => notify(await editor.format());

part("run").addEventListener("click", runOrStop);
part("format").addEventListener("click", format);
part("share").addEventListener("click", async () => share(await navigation.link()));

// These work wherever the focus is. The browser's own use for Ctrl-S is of no help here.
const shortcuts: Readonly<Record<string, () => void>> = { Enter: runOrStop, s: format };

addEventListener(
  "keydown",
  (event) => {
    if (!(event.ctrlKey || event.metaKey) || event.altKey || !Object.hasOwn(shortcuts, event.key)) return;
    event.preventDefault();
    event.stopPropagation();
    if (!event.repeat) shortcuts[event.key]();
  },
  { capture: true },
);

// Two tabs that show one program show the same text, so that neither writes over the other's edits.
store.watch((key) => {
  if (key === navigation.current.id) editor.rewrite(shelf.textOf(navigation.current));
  else guide.refresh();
});

setUpTheme(store, () => runner.curve.draw());
setUpDialogs();
await navigation.followAddress();
