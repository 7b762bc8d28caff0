// Which way a file makes each choice of layout, going by its code as it was read, and else by its package's.
import { getOrCreate, groupBy, memoize } from '../collections.js';
import type { Project } from '../project.js';
import type { ts } from '../syntax/compiler.js';
import { nodesOf } from '../syntax/parse.js';
import { asRead } from '../syntax/style.js';
import { choicesAt, type Choice } from './conventions.js';
import { lintConfigNames } from './linters.js';

const MAX_EXAMPLES = 12;
const MAJORITY = 0.8;
const MIN_BRACED_BODIES = 3;

const choicesIn = memoize((source: ts.SourceFile) => groupBy(nodesOf(source).flatMap(choicesAt), ({ topic }) => topic));

/** The file, unless it is new, and then others of its package, as they were read. */
export function examplesFor(project: Project, file: string): ts.SourceFile[] {
  const isChanged = ({ fileName }: ts.SourceFile): number =>
    Number(project.texts.get(fileName) !== project.original.get(fileName));
  return [...project.sources.values()]
    .filter(({ fileName }) => project.original.has(fileName) && project.packageOf(fileName) === project.packageOf(file))
    .sort((a, b) => Number(b.fileName === file) - Number(a.fileName === file) || isChanged(b) - isChanged(a))
    .slice(0, MAX_EXAMPLES)
    .map(asRead);
}

export function majorityOf(votes: readonly boolean[]): boolean | undefined {
  const share = votes.filter(Boolean).length / votes.length;
  return share >= MAJORITY ? true : 1 - share >= MAJORITY ? false : undefined;
}

const familyOf = (topic: string): string => topic.split(':')[0]!;

export const usesUnicorn = (project: Project, file: string): boolean =>
  lintConfigNames(project, file, /unicorn.*(recommended|all)\b|unicorn\/(prevent-abbrev|numeric-sep)|^xo$/i);

/** Undefined for a choice that the project makes both ways, or never makes. */
export function habitsOf(project: Project, file: string): (topic: string) => boolean | undefined {
  const examples = examplesFor(project, file);
  const votesOn = (isWanted: (topic: string) => boolean): boolean[] => {
    const votesIn = (source: ts.SourceFile): Choice[] =>
      [...choicesIn(source)].flatMap(([topic, made]) => (isWanted(topic) ? made : []));
    const own = examples[0]?.fileName === file ? votesIn(examples[0]) : [];
    return (own.length > 0 ? own : examples.flatMap(votesIn)).map(({ isYes }) => isYes);
  };
  const decide = (topic: string): boolean | undefined => {
    // Most numbers are ids or ports, which nobody groups, so only a linter's rule tells.
    if (topic === 'digit-groups') return usesUnicorn(project, file) || undefined;
    const votes = votesOn((other) => other === topic);
    if (topic === 'curly') {
      const needed = lintConfigNames(project, file, /\bcurly['"]?\s*:|useBlockStatements|^(xo|gts)$/)
        ? 0
        : MIN_BRACED_BODIES;
      return (votes.length >= needed && votes.every(Boolean)) || undefined;
    }
    return majorityOf(votes.length > 0 ? votes : votesOn((other) => familyOf(other) === familyOf(topic)));
  };
  const known = new Map<string, [boolean | undefined]>();
  return (topic) => getOrCreate(known, topic, (): [boolean | undefined] => [decide(topic)])[0];
}
