// `--check` has to fail until manual work is done. Where the migration rewrites away its cause, a comment remembers it.
import { loadsOf } from '../../src/analysis/loads.js';
import { defineMessages } from '../../src/engine/messages.js';
import { isCode } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { contains, fileOf } from '../../src/engine/syntax/nodes.js';
import { allNodesOf } from '../../src/engine/syntax/parse.js';
import { insertAt } from '../../src/engine/syntax/rewrite.js';
import { indentOf, startsLine } from '../../src/engine/syntax/style.js';
import { fixed, manual, type Observation, type Place, type Reported } from '../../src/engine/transform.js';
import { shown } from '../../src/engine/workspace.js';
import { commentsAbove } from '../../src/mcp/helper-digests.js';
import { hasHelperName } from '../../src/mcp/helper-module.js';
import { moduleGraphOf } from '../../src/mcp/module-graph.js';
import type { Migration } from '../../src/mcp/settings.js';
import { TAG, commentFor, remindersIn, type Reminder } from './comment.js';
import { ONE_TIME_FINDINGS } from './one-time-findings.js';

const MESSAGES = defineMessages({
  added: (name: string) =>
    `A comment marks the manual work of \`${name}\`, so that \`--check\` fails until it is done.`,
  open: `An earlier run left manual work here. Do what the \`${TAG}\` comment above says, then delete it.`,
});

const CLOSING = ` When that is done, delete the \`${TAG}\` comment.`;

const nameOf = ({ transform, reason }: Reported): string => `${transform}/${reason}`;

/** The innermost statement or member of a class that has a line to itself, so that a comment can go above it. */
function statementAt(source: ts.SourceFile, offset: number): ts.Node | undefined {
  const around = allNodesOf(source)
    .filter((node) => node.pos <= offset && offset < node.end)
    .filter((node) => (ts.isStatement(node) && !ts.isBlock(node)) || ts.isClassElement(node))
    .filter((node) => node.pos === 0 || startsLine(node));
  return around.find((node) => !around.some((inner) => inner !== node && contains(node, inner)));
}

/** A finding about the helper module is remembered where your code loads it. */
function anchorOf(project: Project, { file, offset }: Place): ts.Node | undefined {
  const source = project.sources.get(file);
  if (source && !hasHelperName(file)) return statementAt(source, offset);
  const { sources, isTest } = moduleGraphOf(project);
  const loads = sources
    .filter(({ fileName }) => !isTest(fileName) && !project.isIgnored(fileName))
    .flatMap(loadsOf)
    .filter(({ module = '' }) => module.startsWith('.') && hasHelperName(module));
  const load = loads.find(({ node }) => project.packageOf(fileOf(node)) === project.packageOf(file)) ?? loads[0];
  return load && statementAt(load.node.getSourceFile(), load.node.getStart());
}

const isAbove = ({ name, offset }: Reminder, finding: Reported, statement: ts.Node | undefined): boolean =>
  name === nameOf(finding) && offset === statement?.getStart();

function addReminder(project: Project, finding: Reported): Observation[] {
  const check = ONE_TIME_FINDINGS.get(nameOf(finding))!;
  const { file } = finding.at;
  if (check !== 'comment' || moduleGraphOf(project).isTest(file)) {
    finding.amend({ checkedBy: check === 'comment' ? 'tests' : check });
    return [];
  }
  const statement = anchorOf(project, finding.at);
  if (!statement) return [];
  const { text } = statement.getSourceFile();
  if (remindersIn(text).some((reminder) => isAbove(reminder, finding, statement))) return [];
  const isHere = fileOf(statement) === file;
  const message = `${isHere ? '' : `In ${shown(project, file)}: `}${finding.message}${CLOSING}`;
  const closing = isHere ? CLOSING : CLOSING.replace(/\.$/, () => ` in ${shown(project, fileOf(statement))}.`);
  // A directive such as `@ts-expect-error` has to stay next to its code.
  const top = text.lastIndexOf('\n', commentsAbove(statement)[0]?.pos ?? statement.getStart()) + 1;
  const comment = insertAt(statement, top, commentFor(nameOf(finding), message, indentOf(statement)));
  return [
    {
      ...fixed(statement, MESSAGES.added(nameOf(finding)), [comment]),
      onTaken: () => finding.amend({ message: finding.message + closing }),
    },
  ];
}

/** Each comment is reported as the finding that it stands for, unless this run has found that again. */
function reportReminders(project: Project, file: string, text: string, found: readonly Reported[]): Observation[] {
  const isFoundAgain = (reminder: Reminder): boolean =>
    found.some((finding) => finding.at.file === file && isAbove(reminder, finding, anchorOf(project, finding.at)));
  return remindersIn(text)
    .filter((reminder) => !isFoundAgain(reminder))
    .map(({ name, message, offset }) => {
      if (!ONE_TIME_FINDINGS.has(name) || message === '') return manual({ file, offset }, MESSAGES.open());
      const [transform, reason] = name.split('/') as [string, string];
      return { ...manual({ file, offset }, { reason, message }), transform };
    });
}

export const reminders: Migration = {
  id: 'reminders',
  isVerbatim: true,
  messages: MESSAGES,
  run(project, _, reported) {
    const oneTime = reported!().filter((finding) => ONE_TIME_FINDINGS.has(nameOf(finding)));
    const texts = [...project.texts];
    // After a run that changes nothing, the next one finds the same.
    const hasChanged = oneTime.length > 0 && texts.some(([file, text]) => text !== project.original.get(file));
    return [
      ...(hasChanged ? oneTime.flatMap((finding) => addReminder(project, finding)) : []),
      ...texts.flatMap(([file, text]) =>
        isCode(file) && project.packageOf(file).selected ? reportReminders(project, file, text, oneTime) : [],
      ),
    ];
  },
};
