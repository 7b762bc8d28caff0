import type { ts } from 'ts-morph';
import { MigrationError, type TooComplexError } from './errors.js';
import { isCode } from './paths.js';
import type { Unreadable } from './read.js';
import { parseSource } from './syntax/parse.js';
import { setNeighbours, setPredecessor } from './syntax/style.js';
import { unparsedProject } from './unparsed-project.js';
import type { Workspace } from './workspace.js';

/** The workspace at one moment of the migration, parsed. It never changes, so facts about it can be cached. */
export interface Project extends Omit<Workspace, 'texts' | 'unreadable'> {
  texts: ReadonlyMap<string, string>;
  unreadable: ReadonlyMap<string, Unreadable>;
  /** The code of the selected packages, and of the workspace packages that they use, as far as it is relevant. */
  sources: ReadonlyMap<string, ts.SourceFile>;
  /** The rest of that code. */
  unparsed: ReadonlyMap<string, string>;
  /** The texts as they were read. */
  original: ReadonlyMap<string, string>;
  /** Whether the user's `--ignore` patterns cover a file. */
  isIgnored(file: string): boolean;
}

/** What fits in Node's default heap, parsed and analysed. */
const MAX_PROJECT_MIB = 16;

/** Given a project with nothing parsed, the files to parse. */
export type Relevance = (project: Project) => Iterable<string>;

export function openProject(workspace: Workspace, isIgnored: (file: string) => boolean, relevance: Relevance): Project {
  const unread = unparsedProject(workspace, isIgnored);
  const relevant = new Set(relevance(unread));
  const toParse = [...unread.unparsed].filter(([file]) => relevant.has(file));
  if (toParse.reduce((size, [, text]) => size + text.length, 0) > MAX_PROJECT_MIB * 1024 * 1024)
    throw new MigrationError(
      `These packages hold more than ${MAX_PROJECT_MIB} MiB of code. Give the path of one package at a time, and list generated code in .gitignore.`,
    );
  const texts = new Map(workspace.texts);
  const unreadable = new Map(workspace.unreadable);
  const sources = new Map<string, ts.SourceFile>();
  for (const [file, text] of toParse) {
    const parsed = parseSource(file, text);
    if ('defect' in parsed) {
      texts.delete(file);
      unreadable.set(file, parsed);
    } else sources.set(file, parsed);
  }
  for (const source of sources.values()) setNeighbours(source, () => sources.values());
  const unparsed = new Map([...unread.unparsed].filter(([file]) => !relevant.has(file)));
  return { ...unread, texts, unreadable, sources, unparsed };
}

/** Marks the whole package of a file that could not be analysed as unreadable. Only that file gets the error's message. */
export function withoutPackageOf(project: Project, { file, message }: TooComplexError): Project {
  const [sources, texts, unreadable] = [new Map(project.sources), new Map(project.texts), new Map(project.unreadable)];
  for (const [own, { text }] of project.sources) {
    if (project.packageOf(own) !== project.packageOf(file)) continue;
    sources.delete(own);
    texts.delete(own);
    unreadable.set(own, { defect: 'too-complex', detail: own === file ? message : '', text });
  }
  return { ...project, sources, texts, unreadable };
}

/** Parses every changed file again. One that no longer parses is our own fault, and stops the run. */
export function withTexts(project: Project, changed: ReadonlyMap<string, string>): Project {
  if (changed.size === 0) return project;
  const sources = new Map(project.sources);
  for (const [file, text] of changed) {
    if (!isCode(file)) continue;
    const parsed = parseSource(file, text);
    if ('defect' in parsed) throw new Error(`the rewritten ${file} ${parsed.detail}`);
    if (sources.has(file)) setPredecessor(parsed, sources.get(file)!);
    sources.set(file, parsed);
  }
  return { ...project, sources, texts: new Map([...project.texts, ...changed]) };
}
