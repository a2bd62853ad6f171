// The small parts around the editor: the notice, the theme, and the dialogs.
import { byId, part } from "./dom.ts";
import type { Store } from "./storage.ts";

/** Without a message, takes the notice away. */
export function notify(message?: string): void {
  part("notice").hidden = message === undefined;
  part("notice-text").textContent = message ?? "";
}

/** The page follows the system's theme, unless the visitor has chosen the other. */
export function setUpTheme(store: Store, onChange: () => void): void {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const systemTheme = () => (system.matches ? "dark" : "light");
  const otherTheme = () => ((store.read("theme") ?? systemTheme()) === "dark" ? "light" : "dark");
  function apply(): void {
    document.documentElement.dataset.theme = store.read("theme") ?? systemTheme();
    part("theme").title = part("theme").ariaLabel = `Switch to the ${otherTheme()} theme`;
    onChange();
  }
  part("theme").addEventListener("click", () => {
    store.write("theme", otherTheme() === systemTheme() ? undefined : otherTheme());
    apply();
  });
  system.addEventListener("change", apply);
  apply();
}

export function setUpDialogs(): void {
  part("notice-close").addEventListener("click", () => notify());
  part("help").addEventListener("click", () => byId("help-dialog", HTMLDialogElement).showModal());
  part("copy").addEventListener("click", copyLink);
  for (const dialog of document.querySelectorAll("dialog")) {
    // The dialog itself is hit only through its backdrop.
    dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
  }
  if (/Mac|iPhone|iPad/.test(navigator.userAgent)) {
    for (const key of document.querySelectorAll("kbd.modifier")) key.textContent = "⌘";
  }
}

async function copyLink(): Promise<void> {
  const field = byId("link", HTMLInputElement);
  field.select();
  field.scrollLeft = 0;
  try {
    await navigator.clipboard.writeText(field.value);
    part("copied").textContent = "Copied to the clipboard.";
  } catch {
    part("copied").textContent = "The browser keeps this page from the clipboard. Copy the link from here.";
  }
}

export function share(link: string | undefined): void {
  if (link === undefined) notify("This program is more than a megabyte long, which is too much for a link.");
  else {
    byId("link", HTMLInputElement).value = link;
    byId("share-dialog", HTMLDialogElement).showModal();
    void copyLink();
  }
}
