// Editor queries. They use no Node API and know no protocol, so a language server, a page and a prompt share them.
export type * from "./answers.ts";
export { applyEdits } from "./rename.ts";
export type { EditorHost, FolderEntry } from "./sources.ts";
export { Workspace } from "./workspace.ts";
