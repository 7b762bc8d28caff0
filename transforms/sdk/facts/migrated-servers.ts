// The servers that this run has taken to SDK v2, and the files that may be talking to them.
import { memoize } from '../../../src/engine/collections.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { fileOf } from '../../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../../src/engine/syntax/parse.js';
import type { Program } from '../../../src/mcp/program.js';
import type { Kind } from '../../../src/mcp/sdk/overloads.js';
import { registrationsOf } from '../../../src/mcp/sdk/registrations.js';
import { V1, isV2 } from '../../../src/mcp/sdk/routes.js';

/** For each kind, the files that register on such a server. */
const migratedFilesOf = memoize((program: Program): Record<Kind, Set<string>> => {
  const { graph, project } = program;
  const leftV1 = (file: string): boolean => {
    const original = project.original.get(file);
    return original !== undefined && original.includes(`${V1}/`) && original !== project.texts.get(file);
  };
  const files = { tool: new Set<string>(), prompt: new Set<string>(), resource: new Set<string>() };
  for (const { call, owners, kind } of registrationsOf(program)) {
    const file = fileOf(call);
    if (!files[kind].has(file) && owners.every(({ module }) => isV2(module)) && graph.groupOf(file).some(leftV1))
      files[kind].add(file);
  }
  return files;
});

/** A test that starts a server as a process is linked to it only by their package. */
export const mayCallMigratedServer = (program: Program, file: string, kind: Kind): boolean =>
  [...migratedFilesOf(program)[kind]].some(
    (moved) =>
      program.project.packageOf(moved) === program.project.packageOf(file) ||
      (program.project.sources.has(file) && program.graph.reach(file).has(moved)),
  );

/** The strings of the project's code that may be a tool's name or the text of its own error. */
export const ownStringsOf = memoize((program: Program): string[] => {
  const isCallOfTool = (node: ts.Node): boolean =>
    ts.isCallExpression(node) && /call(Listed)?Tool$/.test(node.expression.getText());
  return program.graph.sources
    .filter(({ fileName }) => !program.graph.isTest(fileName))
    .flatMap(nodesOf)
    .filter((node) => ts.isStringLiteralLike(node) || ts.isTemplateLiteralToken(node))
    .filter((node) => !ts.findAncestor(node, isCallOfTool))
    .map(({ text }) => text);
});
