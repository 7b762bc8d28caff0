// Workflow commands, which GitHub Actions shows as annotations.
import { groupBy, unique } from '../engine/collections.js';
import type { Finding, Level, Plan } from '../engine/plan.js';
import { describeProposal, headlineOf, openFindings, pathFromRoot, positionOf, type Outcome } from './outcome.js';
import { logSafe, printable, withoutLogCommands } from './text.js';

const COMMANDS: Record<Level, string> = { manual: 'error', review: 'warning', fixed: 'notice' };

const asData = (text: string): string => printable(text.replace(/[%\r\n]/g, encodeURIComponent));

const asProperty = (text: string): string => asData(text).replace(/[:,]/g, encodeURIComponent);

export const errorCommand = (message: string): string =>
  `::error title=mcp-migrate::${asData(withoutLogCommands(message))}`;

export function formatAnnotations(plan: Plan, outcome: Outcome): string {
  // Annotations refer to the commit that is checked out, which `pr` does not change.
  const checkedOut = outcome.proposal ? { ...outcome, isWritten: false } : outcome;
  const annotate = (finding: Finding, title: string, message: string): string => {
    const { line, column } = positionOf(finding, checkedOut);
    const file = asProperty(pathFromRoot(plan, outcome, finding.file));
    return `::${COMMANDS[finding.level]} file=${file},line=${line},col=${column},title=${asProperty(title)}::${asData(withoutLogCommands(message))}`;
  };
  const open = openFindings(plan, outcome);
  // GitHub shows few annotations for a step, so a file's routine changes share one.
  const routine = groupBy(
    open.filter(({ level }) => level === 'fixed'),
    ({ file }) => file,
  );
  return [
    ...open
      .filter(({ level }) => level !== 'fixed')
      .map((finding) => annotate(finding, `${finding.transform} (${finding.reason})`, finding.message)),
    ...[...routine.values()].map((fixes) =>
      annotate(
        fixes[0]!,
        'mcp-migrate',
        `mcp-migrate would change this file: ${unique(fixes.map(({ transform }) => transform)).join(', ')}.`,
      ),
    ),
    headlineOf(plan, outcome),
    ...(outcome.proposal ? [logSafe(describeProposal(outcome.proposal))] : []),
  ]
    .map((line) => `${line}\n`)
    .join('');
}
