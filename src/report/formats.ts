import picocolors from 'picocolors';
import type { Plan } from '../engine/plan.js';
import { formatAnnotations } from './annotations.js';
import { formatBrief } from './brief.js';
import { formatHtml } from './html.js';
import { formatJson } from './json.js';
import { formatMarkdown } from './markdown.js';
import type { Outcome } from './outcome.js';
import { formatPatch } from './patch.js';
import { formatSarif } from './sarif.js';
import { formatDiffs, formatSummary } from './terminal.js';

export type Format = 'text' | 'diff' | 'json' | 'sarif' | 'github' | 'markdown' | 'html' | 'brief';

const PLAIN = picocolors.createColors(false);

const FORMATTERS: Record<Format, (plan: Plan, outcome: Outcome) => string> = {
  text: (plan, outcome) => formatDiffs(plan, PLAIN) + formatSummary(plan, outcome, PLAIN),
  diff: (plan, { root }) => formatPatch(plan, root),
  json: formatJson,
  sarif: formatSarif,
  github: formatAnnotations,
  markdown: formatMarkdown,
  html: formatHtml,
  brief: formatBrief,
};

/** By default the plan is taken to be unwritten, and paths start from its `cwd`. */
export const formatReport = (plan: Plan, format: Format, outcome: Partial<Outcome> = {}): string =>
  FORMATTERS[format](plan, { isWritten: false, installs: [], root: plan.cwd, ...outcome });
