// The project's changes to the SDK itself: patches to its files, and to its classes at run time.
import { packageNameOf } from '../../engine/manifest.js';
import { groupBy, unique } from '../../engine/collections.js';
import { basename } from '../../engine/paths.js';
import type { Project } from '../../engine/project.js';
import { ts } from '../../engine/syntax/compiler.js';
import { accessOn, fileOf, isArgument, isWritten, methodCall, outermost } from '../../engine/syntax/nodes.js';
import { bindingOf } from '../../engine/syntax/scopes.js';
import { declaresDependencies } from '../../engine/workspace.js';
import { loadsOf } from '../../analysis/loads.js';
import type { Program } from '../program.js';
import { SCOPE, isSdk } from './routes.js';

export interface Patch {
  /** The patch, or the manifest that names it. */
  file: string;
  /** The package that it changes. */
  module: string;
  /** For each group of files that loads the package, the first place that does. */
  users: ts.Node[];
}

const PATCH_FILE = /^@modelcontextprotocol(?:\+|__|-|%2F)([a-z]+(?:-legacy)?)\b.*\.patch$/;
/** Yarn's `patch:` protocol, and the `patchedDependencies` of pnpm and Bun. */
const PATCH_ENTRY = /@modelcontextprotocol\/([a-z-]+)[^\s,]*:[ \t]*['"]?(?:patch:|[^\s,]+\.patch\b)/g;

function namesPatchedIn(file: string, text: string): string[] {
  if (declaresDependencies(file)) return Array.from(text.matchAll(PATCH_ENTRY), (match) => match[1]!);
  return PATCH_FILE.exec(basename(file))?.slice(1) ?? [];
}

/** The modules of SDK v1 that a patch changes, such as `server/mcp`. */
export const patchedModulesIn = (patch: string): string[] =>
  unique(Array.from(patch.matchAll(/^\+\+\+ \S*dist\/(?:esm\/|cjs\/)?([\w/-]+)\./gm), (match) => match[1]!));

export function patchesOf(project: Project, program: Program): Patch[] {
  const patches = new Map<string, Patch>();
  for (const [file, text] of project.texts) {
    for (const module of namesPatchedIn(file, text).map((name) => `${SCOPE}/${name}`)) {
      const { installRoot } = project.packageOf(file);
      const loads = program.graph.sources
        .filter(({ fileName }) => project.packageOf(fileName).installRoot === installRoot)
        .flatMap(loadsOf)
        .filter((load) => packageNameOf(load.module ?? '') === module && !program.inTest(load.node));
      const users = [...groupBy(loads, ({ node }) => program.graph.groupOf(fileOf(node))).values()].map(
        ([first]) => first!.node,
      );
      const key = `${installRoot} ${module}`;
      if (isSdk(module) && (!patches.has(key) || file.endsWith('.patch'))) patches.set(key, { file, module, users });
    }
  }
  return [...patches.values()];
}

/** `Server.prototype.connect = …` and its kin, each with the module that the class is from. */
export const prototypePatchesOf = (program: Program): { node: ts.Node; module: string }[] =>
  program.readsOf('prototype').flatMap(({ node, receiver }) => {
    const patched = program.flow.valuesOf(receiver).find(({ kind, module }) => kind === 'external' && isSdk(module));
    if (!patched || program.inTest(node)) return [];
    const { parent } = outermost(node);
    const uses = ts.isVariableDeclaration(parent) ? (bindingOf(parent.name)?.references ?? []) : [node];
    return uses.flatMap((use) => {
      const member = accessOn(use);
      const change = member
        ? isWritten(member) && member
        : isArgument(use) && !onlyInspects(outermost(use).parent) && use;
      return change ? [{ node: change, module: patched.module! }] : [];
    });
  });

const onlyInspects = (call: ts.Node): boolean =>
  /^(get|has|is|create$|keys$|ownKeys$)/.test(methodCall(call)?.name ?? '');
