// HTML in which every inserted string is text, unless it is markup already.

export class Markup {
  constructor(readonly text: string) {}
}

type Insertion = Markup | string | number | false | undefined | readonly Insertion[];

function inserted(value: Insertion): string {
  if (value instanceof Markup) return value.text;
  if (typeof value === "object") return value.map(inserted).join("");
  if (value === false || value === undefined) return "";
  return `${value}`.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

export const html = (parts: TemplateStringsArray, ...values: readonly Insertion[]): Markup =>
  new Markup(parts.reduce((text, part, place) => text + inserted(values[place - 1]) + part));
