// The files that are worth parsing, told from their texts. An extra file costs only time.
import { closure, groupBy, unique } from '../engine/collections.js';
import { isCode } from '../engine/paths.js';
import type { Project } from '../engine/project.js';
import { isWranglerConfig } from '../engine/workspace.js';
import { mayComputeSpecifier, modulesNamedIn, possibleSpecifiersIn } from '../analysis/named-modules.js';
import { resolverOf } from '../analysis/resolve.js';
import { looksLikeTest } from '../analysis/test-files.js';
import { mayServeMcp, mentionsMcp } from './sdk/uses-mcp.js';

const BUNDLER_RUNTIME = /\b(__commonJS|__esm(Min)?|__webpack_require__)\(/;
const TOOL_CONFIG = /\w\.config\.[cm]?[jt]s$/i;
const MIN_BUNDLE_LENGTH = 200_000;

const countOf = (text: string, pattern: RegExp): number => text.match(pattern)?.length ?? 0;

function isMinified(text: string): boolean {
  const statements = countOf(text, /[;{]/g);
  return statements > 200 && statements > 5 * countOf(text, /\n/g);
}

const isGenerated = (text: string): boolean =>
  (text.length > MIN_BUNDLE_LENGTH && BUNDLER_RUNTIME.test(text)) || isMinified(text);

/** Those that mention MCP, those that load them, all that either loads, the tests of all these, and tools' configs. */
export function relevantFilesOf(project: Project): Set<string> {
  const { resolve } = resolverOf(project);
  const unreadable = [...project.unreadable].flatMap(([file, { text }]) =>
    isCode(file) ? [[file, text] as const] : [],
  );
  // A vendored library is taken as any other package is: what crosses into it is converted or reported there.
  const isVendored = (file: string, text: string): boolean =>
    isGenerated(text) && !mayServeMcp(text) && !modulesNamedIn(text).some((module) => resolve(file, module));
  const texts = new Map([...project.unparsed, ...unreadable].filter(([file, text]) => !isVendored(file, text)));

  const edges = [...texts].flatMap(([from, text]) =>
    unique(possibleSpecifiersIn(text)).flatMap((specifier) => {
      const to = resolve(from, specifier);
      return to !== undefined && texts.has(to) ? [{ from, to }] : [];
    }),
  );
  const [edgesFrom, edgesTo] = [groupBy(edges, ({ from }) => from), groupBy(edges, ({ to }) => to)];
  const loadersOf = (file: string): string[] => edgesTo.get(file)?.map(({ from }) => from) ?? [];
  const loadedBy = (file: string): string[] => edgesFrom.get(file)?.map(({ to }) => to) ?? [];

  // A computed specifier, or a Worker's binding, ties files together in ways that no text shows.
  const opaque = new Set(
    [...texts]
      .filter(([, text]) => mayComputeSpecifier(text))
      .map(([file]) => file)
      .concat([...project.texts.keys()].filter(isWranglerConfig))
      .map(project.packageOf),
  );
  const seeds = [...texts.keys()].filter(
    (file) => opaque.has(project.packageOf(file)) || mentionsMcp(texts.get(file)!),
  );
  const isTest = (file: string): boolean => looksLikeTest(project, file, possibleSpecifiersIn(texts.get(file)!));
  const served = closure(closure(seeds, loadersOf), loadedBy);
  const tested = closure(served, (file) => loadersOf(file).filter((loader) => !served.has(loader) && isTest(loader)));
  return closure([...tested, ...[...texts.keys()].filter((file) => TOOL_CONFIG.test(file))], loadedBy);
}
