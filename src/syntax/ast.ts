// The syntax tree. It holds both spellings of the language, and a span on every node.
//
// Dimensions and shapes have no nodes of their own: they are expressions, which the checker reads as sizes.
// Parentheses leave no node. An `invalid` or `broken` node stands where a syntax error has been reported already.
import type { SourceFile, Span } from "../base/source.ts";

interface Node {
  readonly span: Span;
}

export interface Name extends Node {
  readonly text: string;
}

export interface Module {
  readonly file: SourceFile;
  readonly items: readonly Item[];
  /** Every comment of the file in order, doc comments included. */
  readonly comments: readonly Span[];
}

/** `@grad`, `@allow(W2002)`. */
export interface Attribute extends Node {
  readonly name: Name;
  readonly arguments: readonly Argument[];
}

/** The span of such a node starts after its attributes. */
interface Attributed extends Node {
  readonly attributes: readonly Attribute[];
}

interface Documented extends Attributed {
  /** The `///` lines above, without their markers. */
  readonly doc?: string;
}

// Items

export type Item = Declaration | Statement;
export type Declaration = Import | ConstDeclaration | TypeDeclaration | Implementation | FunctionDeclaration;

export interface Import extends Node {
  readonly kind: "import";
  readonly path: StringLiteral;
  readonly alias?: Name;
}

export interface ConstDeclaration extends Documented {
  readonly kind: "const";
  readonly name: Name;
  readonly type?: Type;
  readonly value: Expression;
}

export interface TypeDeclaration extends Documented {
  readonly kind: "type";
  readonly name: Name;
  readonly linear: boolean;
  readonly generics: readonly Generic[];
  readonly definition: TypeDefinition;
}

export type TypeDefinition =
  | { readonly kind: "alias"; readonly type: Type }
  | { readonly kind: "record"; readonly fields: readonly FieldDeclaration[] }
  | { readonly kind: "protocol"; readonly methods: readonly FunctionDeclaration[] };

export interface FieldDeclaration extends Documented {
  readonly name: Name;
  readonly type: Type;
}

/** `implement<generics> target { … }` or `implement<generics> protocol for target { … }`. */
export interface Implementation extends Documented {
  readonly kind: "implement";
  readonly generics: readonly Generic[];
  readonly protocol?: NamedType;
  readonly target: Type;
  readonly where: readonly Constraint[];
  readonly methods: readonly FunctionDeclaration[];
}

export interface FunctionDeclaration extends Documented {
  readonly kind: "fn";
  readonly name: Name;
  readonly generics: readonly Generic[];
  /** A method's leading `self` or `&self`, which is not among `parameters`. */
  readonly receiver?: Receiver;
  readonly parameters: readonly Parameter[];
  readonly result?: Type;
  readonly where: readonly Constraint[];
  /** From `fn` through the `where` clause. */
  readonly head: Node;
  /** Absent in a signature-only function. */
  readonly body?: Expression;
}

/** `N`, `..B`, `T: Float`, `S: Shape<Rank>`, `T: Num + Sized`. */
export interface Generic extends Node {
  readonly name: Name;
  readonly spread: boolean;
  readonly bounds: readonly Type[];
}

export interface Receiver extends Node {
  readonly borrowed: boolean;
}

export interface Parameter extends Node {
  readonly name: Name;
  readonly type: Type;
  /** `&x: T` or `x: &T`. */
  readonly borrowed: boolean;
  /** `bias?: f32[N]` may be left out, and has no default. */
  readonly optional: boolean;
  readonly default?: Expression;
}

/** One comma-separated part of a `where` clause. A condition may hold `&&`. */
export type Constraint =
  | (Node & { readonly kind: "condition"; readonly condition: Expression })
  | (Node & { readonly kind: "bound"; readonly name: Name; readonly bound: Type });

// Types

export type Type = NamedType | TensorType | RefinedType | TupleType | ArrayType | FunctionType | Invalid;

/** `f32`, `T`, `index<N>`, `layers.Dense<In, Out>`. */
export interface NamedType extends Node {
  readonly kind: "named";
  readonly qualifier?: Name;
  readonly name: Name;
  readonly arguments: readonly GenericArgument[];
}

/** `f32[M, K]`, `Tensor<Float32, [M, K]>` and `tensor<M, K> Float32`, in the order of `spelling`. */
export interface TensorType extends Node {
  readonly kind: "tensor";
  readonly spelling: "brackets" | "generic" | "keyword";
  readonly element: Type;
  /** A `list` of dimensions and spreads. In the generic spelling, any shape: `S`, `S.without(Axis)`. */
  readonly shape: Expression;
}

export interface RefinedType extends Node {
  readonly kind: "refined";
  readonly base: Type;
  /** Speaks of the name `self`. */
  readonly predicate: Expression;
}

/** `()`, `(A,)`, `(A, B)`. */
export interface TupleType extends Node {
  readonly kind: "tuple";
  readonly elements: readonly Type[];
}

/** `[Block<D>; L]`. */
export interface ArrayType extends Node {
  readonly kind: "array";
  readonly element: Type;
  readonly length: Expression;
}

export interface FunctionType extends Node {
  readonly kind: "function";
  readonly parameters: readonly Type[];
  readonly result?: Type;
}

/**
 * One argument between `<` and `>`. The grammar cannot tell a type from a size (`N`, `S[0]`, `f32[3]`), so it keeps
 * every reading that parses, at least one, and the checker takes the one that the generic asks for.
 */
export interface GenericArgument extends Node {
  /** `H` in `heads<H=4>`. */
  readonly name?: Name;
  readonly type?: Type;
  readonly value?: Expression;
}

// Statements

export type Statement = Let | Assignment | For | While | Jump | Return | ExpressionStatement | Broken;

export interface Let extends Attributed {
  readonly kind: "let";
  readonly pattern: Pattern;
  readonly type?: Type;
  /** Absent in the placeholder `let x: T;`. */
  readonly value?: Expression;
}

export interface Assignment extends Attributed {
  readonly kind: "assign";
  /** Any expression: the checker says which can be assigned to. */
  readonly target: Expression;
  /** `+` for `+=`; absent for `=`. */
  readonly operator?: "+" | "-" | "*" | "/";
  readonly value: Expression;
}

export interface For extends Attributed {
  readonly kind: "for";
  readonly pattern: Pattern;
  readonly source: Expression;
  readonly body: Block;
}

export interface While extends Attributed {
  readonly kind: "while";
  readonly condition: Expression;
  readonly body: Block;
}

export interface Jump extends Attributed {
  readonly kind: "break" | "continue";
}

export interface Return extends Attributed {
  readonly kind: "return";
  readonly value?: Expression;
}

export interface ExpressionStatement extends Attributed {
  readonly kind: "expression";
  readonly expression: Expression;
}

/** A statement or declaration that did not parse. Its names exist, as values and as types, and fit everything. */
export interface Broken extends Attributed {
  readonly kind: "broken";
  readonly names: readonly Name[];
}

// Patterns

export type Pattern =
  /** In `let mut (a, b)` every binding is mutable. */
  | (Node & { readonly kind: "binding"; readonly name: Name; readonly mutable: boolean })
  | (Node & { readonly kind: "wildcard" })
  | (Node & { readonly kind: "tuple"; readonly elements: readonly Pattern[] })
  | (Node & { readonly kind: "list"; readonly elements: readonly Pattern[] })
  | (Node & { readonly kind: "record"; readonly type: NamedType; readonly fields: readonly FieldPattern[] });

/** `a: pattern`; the short form `a` has a binding as its pattern. */
export interface FieldPattern extends Node {
  readonly name: Name;
  readonly pattern: Pattern;
}

/** An integer pattern may be negative. */
export type MatchPattern = IntegerLiteral | BooleanLiteral | Extract<Pattern, { kind: "binding" | "wildcard" }>;

// Expressions

export type Expression =
  | IntegerLiteral
  | FloatLiteral
  | BooleanLiteral
  | StringLiteral
  | Reference
  | ListLiteral
  | TensorLiteral
  | TupleLiteral
  | RecordLiteral
  | Unary
  | Binary
  | Reduction
  | Range
  | Cast
  | Call
  | MethodCall
  | Field
  | TupleField
  | Subscript
  | Lambda
  | If
  | Match
  | Block
  | Borrow
  | Spread
  | RuntimeSize
  | TypeValue
  | Placeholder
  | Invalid;

/** Never negative in an expression: `-1` is a `unary`. */
export interface IntegerLiteral extends Node {
  readonly kind: "integer";
  readonly value: bigint;
}

/** Also `inf` and `nan`. */
export interface FloatLiteral extends Node {
  readonly kind: "float";
  readonly value: number;
}

export interface BooleanLiteral extends Node {
  readonly kind: "boolean";
  readonly value: boolean;
}

export interface StringLiteral extends Node {
  readonly kind: "string";
  readonly value: string;
}

/** Also `self`, and a type that is one word, as in `dtype=f32`. */
export interface Reference extends Node {
  readonly kind: "name";
  readonly text: string;
}

/** `[a, b]`: a tensor, an array or a shape. */
export interface ListLiteral extends Node {
  readonly kind: "list";
  readonly elements: readonly Expression[];
}

/** `tensor<2, 2> Float32 { … }`, flat or nested. */
export interface TensorLiteral extends Node {
  readonly kind: "tensorLiteral";
  readonly type: TensorType;
  readonly elements: readonly Expression[];
}

/** `()`, `(a,)`, `(a, b)`. */
export interface TupleLiteral extends Node {
  readonly kind: "tuple";
  readonly elements: readonly Expression[];
}

export interface RecordLiteral extends Node {
  readonly kind: "record";
  readonly type: NamedType;
  readonly fields: readonly FieldValue[];
}

/** `a: value`; the short form `a` has that name as its value. */
export interface FieldValue extends Node {
  readonly name: Name;
  readonly value: Expression;
}

export interface Unary extends Node {
  readonly kind: "unary";
  readonly operator: "-" | "!";
  readonly operand: Expression;
}

export type ArithmeticOperator = "+" | "-" | "*" | "/" | "%" | "**";
export type DottedOperator = ".+" | ".-" | ".*" | "./" | ".%";
export type ComparisonOperator = "==" | "!=" | "<" | "<=" | ">" | ">=";
export type BinaryOperator = ArithmeticOperator | DottedOperator | ComparisonOperator | "&&" | "||" | "@";

export interface Binary extends Node {
  readonly kind: "binary";
  readonly operator: BinaryOperator;
  readonly left: Expression;
  readonly right: Expression;
}

/** `+/(v)`, `-/(v)`, and so on for products and quotients. */
export interface Reduction extends Node {
  readonly kind: "reduction";
  readonly operator: "+" | "-" | "*" | "/";
  readonly operand: Expression;
}

/** `a..b`, `a..=b`. A bound is absent only directly inside a subscript. */
export interface Range extends Node {
  readonly kind: "range";
  readonly start?: Expression;
  readonly end?: Expression;
  readonly inclusive: boolean;
}

export interface Cast extends Node {
  readonly kind: "cast";
  readonly operand: Expression;
  readonly type: Type;
}

export interface Argument extends Node {
  readonly name?: Name;
  readonly value: Expression;
}

interface Application extends Node {
  readonly generics: readonly GenericArgument[];
  readonly arguments: readonly Argument[];
  /** Written `x |> f(a)` or `x |> f`; `x` is the first of `arguments`. */
  readonly piped: boolean;
}

/** Also `Min(a, b)`, `product(S)` and a staged call in a dimension. */
export interface Call extends Application {
  readonly kind: "call";
  readonly callee: Expression;
}

/** `x.f(a)`, whatever `x` is: also `std.concat(a, b)`, `f.grad(x)` and `S.without(Axis)`. */
export interface MethodCall extends Application {
  readonly kind: "methodCall";
  readonly receiver: Expression;
  readonly name: Name;
}

/** Also `x.shape` and `layers.Width`. */
export interface Field extends Node {
  readonly kind: "field";
  readonly target: Expression;
  readonly name: Name;
}

export interface TupleField extends Node {
  readonly kind: "tupleField";
  readonly target: Expression;
  readonly position: number;
}

export interface Subscript extends Node {
  readonly kind: "subscript";
  readonly target: Expression;
  readonly indices: readonly Expression[];
}

export interface Lambda extends Node {
  readonly kind: "lambda";
  readonly parameters: readonly LambdaParameter[];
  readonly body: Expression;
}

export interface LambdaParameter extends Node {
  readonly pattern: Pattern;
  readonly type?: Type;
}

export interface If extends Node {
  readonly kind: "if";
  readonly condition: Expression;
  readonly consequent: Block;
  readonly alternative?: Block | If;
}

export interface Match extends Node {
  readonly kind: "match";
  readonly subject: Expression;
  readonly arms: readonly MatchArm[];
}

/** `0 => a`, `1 | 2 => b`. */
export interface MatchArm extends Node {
  readonly patterns: readonly MatchPattern[];
  readonly body: Expression;
}

export interface Block extends Node {
  readonly kind: "block";
  readonly statements: readonly Statement[];
  /** The last expression, when no `;` follows it; `invalid` when the last statement is broken. */
  readonly result?: ExpressionStatement;
}

/** `&x`. */
export interface Borrow extends Node {
  readonly kind: "borrow";
  readonly operand: Expression;
}

/** `..B` or `..S.without(0)` in a list or among generic arguments. A bare `..` has no operand. */
export interface Spread extends Node {
  readonly kind: "spread";
  readonly operand?: Expression;
}

/** `?` or `?N`. */
export interface RuntimeSize extends Node {
  readonly kind: "runtimeSize";
  readonly name?: Name;
}

/** An argument that can only be a type, as in `dtype=index<4>`. */
export interface TypeValue extends Node {
  readonly kind: "typeValue";
  readonly type: Type;
}

/** `...`. */
export interface Placeholder extends Node {
  readonly kind: "placeholder";
}

export interface Invalid extends Node {
  readonly kind: "invalid";
}
