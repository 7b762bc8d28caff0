// MCP code that the workspace does not hold: behind a link, ignored by git, outside the project, or not checked out.
import { modulesNamedIn } from '../analysis/named-modules.js';
import { resolverOf, spellingsOf } from '../analysis/resolve.js';
import { looksLikeTest } from '../analysis/test-files.js';
import { closure, groupBy, unique } from '../engine/collections.js';
import { dependencyNames } from '../engine/manifest.js';
import { basename, isCode, isTypeScript, isWithin, join } from '../engine/paths.js';
import type { Project } from '../engine/project.js';
import { readText, type Unreadable } from '../engine/read.js';
import { unparsedProject } from '../engine/unparsed-project.js';
import { codeFilesUnder, isFile } from '../engine/walk.js';
import type { Package, Workspace } from '../engine/workspace.js';
import { FRAMEWORKS } from './sdk/frameworks.js';
import { isSdk, isV1, isV2 } from './sdk/routes.js';
import { isHandWrittenServer, usesMcp } from './sdk/uses-mcp.js';

/** Unlike `.prompt(` and `.resource(`, these are not common in other code. */
const REGISTERS = /\.(tool|register(Tool|Prompt|Resource)|setRequestHandler)\s*\(/;

function textOf(file: string): string {
  const found = readText(file);
  return typeof found === 'string' ? found : found.text;
}

/** JavaScript that a build is likely to have written, from code that has been read. */
function isOutput(file: string, { dir, manifest }: Package): boolean {
  if (isTypeScript(file)) return /\.d\.[cm]?ts$/.test(file);
  const isBuilt = /build|compile|bundle|prepare|\btsc\b/.test(JSON.stringify(manifest['scripts'] ?? {}));
  return (
    spellingsOf(file).some((other) => isTypeScript(other) && isFile(other)) ||
    (isBuilt && !isWithin(file, join(dir, 'src')))
  );
}

function whyUnread({ packages, links }: Project, file: string): Pick<Unreadable, 'defect' | 'detail'> {
  const isInside = (path: string): boolean => packages.some(({ dir }) => isWithin(path, dir));
  if ([...links].some(([link, real]) => isWithin(file, link) && !isInside(real)))
    return { defect: 'outside-link', detail: 'is behind a link that leaves the project' };
  return isInside(file)
    ? { defect: 'excluded', detail: 'is ignored by git, minified, or among the output of a build' }
    : { defect: 'outside-project', detail: 'is outside the project' };
}

/** `code` is what has been read of the package. */
function unreadIn(
  project: Project,
  owner: Package,
  code: readonly (readonly [string, string])[],
): [string, Unreadable][] {
  const { resolve, candidates } = resolverOf(project);
  const src = join(owner.dir, 'src');
  const hasMcpCode = [...project.texts].some(
    ([file, text]) => isWithin(file, owner.dir) && isCode(file) && usesMcp(text),
  );
  const declaresMcp = dependencyNames(owner.manifest).some((name) => isSdk(name) || FRAMEWORKS.has(name));
  const isOnV1 = code.some(([, text]) => modulesNamedIn(text).some(isV1));
  const isSought = declaresMcp && !hasMcpCode;

  const unresolvedIn = (file: string, text: string): string[] =>
    looksLikeTest(project, file, [])
      ? []
      : modulesNamedIn(text)
          .filter((module) => !resolve(file, module))
          .flatMap((module) => candidates(file, module))
          .filter((path) => !path.includes('/node_modules/'));
  const onDisk = (paths: readonly string[]): string[] =>
    paths.flatMap((path) => spellingsOf(path).find((file) => isCode(file) && isFile(file)) ?? []);
  const imported = declaresMcp || hasMcpCode ? unique(code.flatMap(([file, text]) => unresolvedIn(file, text))) : [];

  const links = [...project.links.keys()].filter(
    (link) => project.packageOf(link) === owner && !link.includes('/.', owner.dir.length),
  );
  const searches = [...links, ...(isSought ? [owner.dir] : hasMcpCode ? [src] : [])].map((dir) => ({
    dir,
    ...codeFilesUnder(dir),
  }));
  const isUnread = (file: string): boolean =>
    !resolve(file, `./${basename(file)}`) &&
    !project.texts.has(file) &&
    (!hasMcpCode || whyUnread(project, file).defect !== 'excluded' || !isOutput(file, owner));
  const texts = new Map<string, string>();
  closure([...onDisk(imported), ...searches.flatMap(({ files }) => files)].filter(isUnread), (file) => {
    texts.set(file, textOf(file));
    return onDisk(unresolvedIn(file, texts.get(file)!)).filter(isUnread);
  });

  const matters = (text: string): boolean => {
    const modules = modulesNamedIn(text);
    if (!hasMcpCode) return usesMcp(text) || isHandWrittenServer(text);
    return modules.some(isV1) || (isOnV1 && REGISTERS.test(text) && !modules.some(isV2));
  };
  const tooBig = searches
    .filter(({ dir, isComplete }) => !isComplete && links.includes(dir) && (declaresMcp || hasMcpCode))
    .map(({ dir }) => [dir, 'is a link to more files than can be searched'] as const);
  const closed = [...project.closed, ...tooBig].filter(
    ([dir]) =>
      project.packageOf(dir) === owner &&
      (isSought ||
        (hasMcpCode && isWithin(dir, src)) ||
        dir === src ||
        imported.some((path) => spellingsOf(path).some((file) => isWithin(file, dir)))),
  );
  return [
    ...[...texts]
      .filter(([, text]) => matters(text))
      .map(([file, text]): [string, Unreadable] => [file, { ...whyUnread(project, file), text, holds: owner.dir }]),
    ...closed.map(([dir, detail]): [string, Unreadable] => [
      dir,
      { defect: 'cannot-read', detail, text: '', isUnknown: true, holds: owner.dir },
    ]),
  ];
}

/** The workspace, with such code among its unreadable files. It is never written to. */
export function withUnreadCode(workspace: Workspace): Workspace {
  const project = unparsedProject(workspace, () => false);
  const codeOf = groupBy(project.unparsed, ([file]) => project.packageOf(file));
  const found = project.packages.flatMap((owner) =>
    owner.selected ? unreadIn(project, owner, codeOf.get(owner) ?? []) : [],
  );
  // Facts about the files are cached by the identity of `texts`, so the new workspace needs a new map.
  return found.length === 0
    ? workspace
    : { ...workspace, texts: new Map(workspace.texts), unreadable: new Map([...workspace.unreadable, ...found]) };
}
