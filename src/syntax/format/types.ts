// Lays out types, generic arguments and patterns.
import type { FieldPattern, GenericArgument, Name, NamedType, Pattern, Type } from "../ast.ts";
import { printExpression } from "./expressions.ts";
import type { Layout } from "./layout.ts";
import { type ListStyle, list } from "./lists.ts";
import type { ProgramReader } from "./program-reader.ts";

export const compact: ListStyle = { compact: true };

/** `: T`, if there is a type. */
export const printAnnotation = (reader: ProgramReader, type: Type | undefined): Layout =>
  type ? [reader.take(), " ", printType(reader, type)] : "";

/** ` -> T`, if there is a type. */
export const printResult = (reader: ProgramReader, type: Type | undefined): Layout =>
  type ? [" ", printAnnotation(reader, type)] : "";

/** `axis=`, if there is a name. */
export const printLabel = (reader: ProgramReader, name: Name | undefined): Layout =>
  name ? [reader.take(), reader.take()] : "";

export function printType(reader: ProgramReader, type: Type): Layout {
  const print = (part: Type) => printType(reader, part);
  if (reader.isBefore(type.span)) return reader.parenthesized(() => print(type));
  switch (type.kind) {
    case "named":
      return printNamedType(reader, type);
    case "tensor": {
      const { spelling, element, shape } = type;
      const printShape = () =>
        shape.kind === "list" && !reader.isBefore(shape.span)
          ? list(reader, shape.elements, (size) => printExpression(reader, size), compact)
          : printExpression(reader, shape);
      if (spelling === "brackets") return [print(element), printShape()];
      if (spelling === "keyword") return [reader.take(), printShape(), " ", print(element)];
      return [reader.take(), list(reader, [() => print(element), printShape], (part) => part(), compact)];
    }
    case "refined": {
      const base = print(type.base);
      // `f32{self > 0}` and `Float32 { self > 0 }` are both at home, each in its spelling.
      const space = reader.next.start > reader.previousEnd ? " " : "";
      return [base, space, reader.take(), space, printExpression(reader, type.predicate), space, reader.take()];
    }
    case "tuple":
      return list(reader, type.elements, print, { compact: true, needsComma: type.elements.length === 1 });
    case "array":
      return [
        reader.take(),
        print(type.element),
        reader.take(),
        " ",
        printExpression(reader, type.length),
        reader.take(),
      ];
    case "function":
      return [reader.take(), list(reader, type.parameters, print, compact), printResult(reader, type.result)];
    case "invalid":
      return reader.through(type.span);
  }
}

function printNamedType(reader: ProgramReader, type: NamedType): Layout {
  const name = reader.through(type.name.span);
  return reader.next.start < type.span.end ? [name, printGenericArguments(reader, type.arguments)] : name;
}

export function printGenericArguments(reader: ProgramReader, generics: readonly GenericArgument[]): Layout {
  const print = ({ name, type, value }: GenericArgument) => [
    printLabel(reader, name),
    type ? printType(reader, type) : value ? printExpression(reader, value) : "",
  ];
  return list(reader, generics, print, compact);
}

const printMutable = (reader: ProgramReader): Layout => (reader.at("mut") ? [reader.take(), " "] : "");

export function printPattern(reader: ProgramReader, pattern: Pattern): Layout {
  const print = (part: Pattern) => printPattern(reader, part);
  if (reader.at("mut")) return [printMutable(reader), print(pattern)];
  if (reader.isBefore(pattern.span)) return reader.parenthesized(() => print(pattern));
  switch (pattern.kind) {
    case "binding":
    case "wildcard":
      return reader.take();
    case "tuple":
    case "list": {
      const needsComma = pattern.kind === "tuple" && pattern.elements.length === 1;
      return list(reader, pattern.elements, print, { compact: true, needsComma });
    }
    case "record": {
      const printField = (field: FieldPattern) => [
        printMutable(reader),
        reader.take(),
        reader.at(":") ? [reader.take(), " ", print(field.pattern)] : "",
      ];
      return [printType(reader, pattern.type), " ", list(reader, pattern.fields, printField, { padded: true })];
    }
  }
}
