// Values as Python literals. Every text of the user's enters the script through here.
import { quote } from "../text.ts";

type Literal = null | boolean | number | string | readonly Literal[];

export function literal(value: Literal): string {
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "object") return `[${value.map(literal).join(", ")}]`;
  return typeof value === "string" ? quote(value) : `${value}`;
}
