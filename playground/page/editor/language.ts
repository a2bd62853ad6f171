// Colours and indentation for Quoin, from the compiler's own lexer.
import { HighlightStyle, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { tags } from "@lezer/highlight";
import { isKeyword, Lexer, type Token } from "../../../src/syntax/lexer.ts";

export const indentation = "    ";

const elementType = /^(bool|str|index|[iuf]\d+|bf16)$/;
const softKeyword = /^(is|protocol|self)$/;

function styleOf(token: Token, after: string): string | null {
  if (isKeyword(token)) return "keyword";
  if (token.kind === "integer" || token.kind === "float") return "number";
  if (token.kind === "string" || token.kind === "error") return token.kind === "string" ? "string" : null;
  if (token.kind !== "name") return "punctuation";
  if (softKeyword.test(token.text)) return "keyword";
  if (elementType.test(token.text) || /^\p{Lu}/u.test(token.text)) return "typeName";
  return after === "(" || after === "<" ? "variableName.function" : null;
}

interface State {
  /** The indentation of the line that opened each bracket that is still open. */
  readonly open: number[];
  /** Where an operand must follow, `//(` folds a tensor and starts no comment. */
  wantsOperand: boolean;
}

export const quoinLanguage = StreamLanguage.define<State>({
  name: "quoin",
  startState: () => ({ open: [], wantsOperand: false }),
  token(stream, state) {
    if (stream.eatSpace()) return null;
    if (state.wantsOperand && stream.match(/^\/\/(?=\()/)) return "punctuation";
    if (stream.match(/^(#|\/\/).*/)) return "comment";
    // No token spans lines.
    const token = new Lexer(stream.string).read(stream.pos);
    stream.pos = Math.max(token.end, stream.pos + 1);
    if (["(", "[", "{"].includes(token.kind)) state.open.push(stream.indentation());
    if ([")", "]", "}"].includes(token.kind)) state.open.pop();
    state.wantsOperand = ["=", "(", "return"].includes(token.kind);
    return styleOf(token, stream.string.charAt(token.end));
  },
  indent({ open, wantsOperand }, line, { unit }) {
    const outer = open.at(-1);
    if (outer === undefined) return wantsOperand ? unit : 0;
    return /^\s*[)\]}]/.test(line) ? outer : outer + unit * (/^\s*\|>/.test(line) ? 2 : 1);
  },
  languageData: {
    commentTokens: { line: "#" },
    closeBrackets: { brackets: ["(", "[", "{", '"'] },
    indentOnInput: /^\s*([)\]}]|\|>)$/,
  },
});

/** The colours are in the style sheet, for both themes. */
export const colours = syntaxHighlighting(
  HighlightStyle.define([
    { tag: [tags.keyword, tags.meta], class: "token-keyword" },
    { tag: tags.typeName, class: "token-type" },
    { tag: [tags.number, tags.atom], class: "token-number" },
    { tag: tags.string, class: "token-string" },
    { tag: tags.comment, class: "token-comment" },
    { tag: tags.function(tags.variableName), class: "token-function" },
    { tag: [tags.punctuation, tags.operator], class: "token-punctuation" },
  ]),
);
