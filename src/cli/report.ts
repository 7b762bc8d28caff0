// The report on one project, where the flags send it.
import type { Plan } from '../engine/plan.js';
import { formatReport, type Format } from '../report/formats.js';
import type { Outcome } from '../report/outcome.js';
import { formatDiffs, formatFileList, formatSummary } from '../report/terminal.js';
import { logSafeLines } from '../report/text.js';
import type { ReportFlags } from './flags.js';
import { colorsFor, formatFor, save } from './output.js';

/** Gets what was reported, for a caller that shows it elsewhere too. */
export type OnReport = (plan: Plan, outcome: Outcome) => void;

export const formatChosenBy = ({ format, output }: ReportFlags): Format => format ?? formatFor(output);

/** Whether stdout is kept for a report that a program may read. */
export const isStdoutTaken = (flags: ReportFlags): boolean =>
  flags.output === undefined && formatChosenBy(flags) !== 'text';

/** Formats the report, and returns a function that shows it. If --output fails, `done` tells the user what did happen. */
export function prepareReport(plan: Plan, outcome: Outcome, flags: ReportFlags): (done: string) => void {
  const [format, { output }] = [formatChosenBy(flags), flags];
  const report = format === 'text' && output === undefined ? '' : formatReport(plan, format, outcome);
  return (done) => {
    if (output !== undefined) save(output, report, done && ` ${done}`);
    if (isStdoutTaken(flags)) {
      // Markdown quotes the project's code as it is, and stdout may be a CI log.
      const isMarkdown = format === 'markdown' || format === 'brief';
      process.stdout.write(isMarkdown ? logSafeLines(report) : report);
      // The other formats hold the findings themselves.
      const lacksFindings = format === 'diff' && plan.verdict !== 'ready';
      const lacksProposal = outcome.proposal && format !== 'json' && format !== 'github';
      if (lacksFindings || lacksProposal || outcome.trial?.isWorse)
        process.stderr.write(formatSummary(plan, outcome, colorsFor(process.stderr), format === 'brief'));
      return;
    }
    const colors = colorsFor(process.stdout);
    const changes = flags.check ? formatFileList(plan) : flags.dryRun && !report ? formatDiffs(plan, colors) : '';
    process.stdout.write(changes + formatSummary(plan, outcome, colors, format === 'brief'));
  };
}
