// SARIF 2.1.0, with the properties that GitHub code scanning requires.
import { VERSION } from '../engine/own-package.js';
import type { Level, Plan } from '../engine/plan.js';
import { listEntries, pageOf, type Entry } from './manual.js';
import { openFindings, pathFromRoot, positionOf, type Outcome } from './outcome.js';
import { asJson, printable } from './text.js';

const SCHEMA = 'https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json';

/** GitHub rejects a run that has more. */
const MAX_RESULTS = 25_000;

const LEVELS: Record<Level, string> = { manual: 'error', review: 'warning', fixed: 'note' };

/** In a message, braces mark a placeholder, and `[text](target)` a link. */
const literal = (text: string): string =>
  text.replace(/[{}]/g, '$&$&').replace(/[[\]\\]/g, text.includes('](') ? '\\$&' : '$&');

function ruleOf(entry: Entry): object {
  const page = literal(pageOf(entry));
  return {
    id: entry.id,
    shortDescription: { text: literal(entry.summary) },
    fullDescription: { text: literal(`${entry.summary}. Run \`mcp-migrate explain ${entry.id}\` for each reason.`) },
    help: { text: page, markdown: page },
  };
}

export function formatSarif(plan: Plan, outcome: Outcome): string {
  const open = openFindings(plan, outcome);
  const findings = open.slice(0, MAX_RESULTS);
  const rules = listEntries().filter(({ id }) => findings.some(({ transform }) => transform === id));
  const results = findings.map((finding) => {
    const { line, column } = positionOf(finding, outcome);
    const uri = pathFromRoot(plan, outcome, finding.file).split('/').map(encodeURIComponent).join('/');
    const message = `${finding.level === 'fixed' ? 'mcp-migrate makes this change: ' : ''}${finding.message}`;
    return {
      ruleId: finding.transform,
      ruleIndex: rules.findIndex(({ id }) => id === finding.transform),
      level: LEVELS[finding.level],
      message: { text: literal(printable(message)) },
      locations: [
        {
          physicalLocation: {
            artifactLocation: { uri, uriBaseId: '%SRCROOT%' },
            region: { startLine: line, startColumn: column, endLine: line, endColumn: column + 1 },
          },
        },
      ],
      properties: { reason: finding.reason },
    };
  });
  const cut = { level: 'warning', message: { text: `Only the worst ${MAX_RESULTS} of ${open.length} are listed.` } };
  return asJson({
    $schema: SCHEMA,
    version: '2.1.0',
    runs: [
      {
        tool: { driver: { name: 'mcp-migrate', semanticVersion: VERSION, rules: rules.map(ruleOf) } },
        invocations: [
          { executionSuccessful: true, toolExecutionNotifications: open.length > MAX_RESULTS ? [cut] : [] },
        ],
        columnKind: 'utf16CodeUnits',
        results,
      },
    ],
  });
}
