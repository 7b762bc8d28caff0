// The report for programs. schemas/report.schema.json describes it.
import { VERSION } from '../engine/own-package.js';
import type { Plan } from '../engine/plan.js';
import type { Outcome } from './outcome.js';
import { lineCountsOf } from './patch.js';
import { purposesOf } from './support-code.js';
import { asJson } from './text.js';

export const formatJson = (plan: Plan, { isWritten, installs, trial, proposal }: Outcome): string =>
  asJson({
    schemaVersion: 1,
    toolVersion: VERSION,
    verdict: plan.verdict === 'no-server' ? 'up-to-date' : plan.verdict,
    serverFound: plan.verdict !== 'no-server',
    typeChecked: !plan.skipsTypeCheck,
    written: isWritten && plan.files.length > 0,
    files: plan.files.map((file) => ({
      path: file.path,
      status: file.before === undefined ? 'added' : file.isDeleted ? 'deleted' : 'modified',
      ...lineCountsOf(file),
      outsidePaths: file.outsidePaths,
    })),
    findings: plan.findings.map(({ transform, reason, level, file, line, column, message, migrated, ...more }) => ({
      transform,
      reason,
      level,
      file,
      line,
      column,
      message,
      migrated,
      blocks: more.blocks,
      forecast: more.isForecast,
      checkedBy: more.checkedBy,
    })),
    supportCode: plan.supportCode && {
      lines: plan.supportCode.lines,
      files: plan.supportCode.files,
      helpers: purposesOf(plan).flatMap(({ helpers, why }) => helpers.map((name) => ({ name, why }))),
    },
    installs,
    verification: trial && {
      refused: trial.isWorse,
      steps: trial.steps.map(({ isWorse, ...step }) => ({ ...step, worse: isWorse })),
    },
    pullRequest: proposal,
  });
