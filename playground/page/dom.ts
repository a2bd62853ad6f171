// Finds and makes elements. Text only ever enters the page as text.

export function byId<Found extends HTMLElement>(id: string, type: new () => Found): Found {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no ${type.name} called ${id}`);
  return found;
}

export const part = (id: string): HTMLElement => byId(id, HTMLElement);

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

export function button(className: string, onClick: () => void, ...children: (Node | string)[]): HTMLButtonElement {
  const made = element("button", className, ...children);
  made.type = "button";
  made.addEventListener("click", onClick);
  return made;
}

/** A line in which only backticks mean anything, as in a diagnostic. */
export const withCode = (text: string, plain = (piece: string): (Node | string)[] => [piece]): (Node | string)[] =>
  text.split(/`([^`]+)`/).flatMap((piece, position) => (position % 2 ? element("code", "", piece) : plain(piece)));

const withStrong = (text: string) =>
  text.split(/\*\*(\w[^*]*)\*\*/).map((piece, position) => (position % 2 ? element("strong", "", piece) : piece));

/** The Markdown that the tour and doc comments use: paragraphs, fenced code, inline code and bold. */
export const markdown = (text: string): HTMLElement[] =>
  text.split(/^```.*\n([\s\S]*?)^```/m).flatMap((block, position): HTMLElement[] => {
    if (position % 2) return [element("pre", "", block)];
    const paragraphs = block.split(/\n\s*\n/).filter((paragraph) => paragraph.trim() !== "");
    return paragraphs.map((paragraph) => element("p", "", ...withCode(paragraph, withStrong)));
  });
