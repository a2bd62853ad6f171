// Editor queries. They use no Node API and know no protocol, so a language server, a page and a prompt share them.
export type * from "./answers.ts";
export { Workspace } from "./workspace.ts";
