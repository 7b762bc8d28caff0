// Uses of what SDK v2 deprecates, which are errors to a project that lints with `no-deprecated`.
import type { Project } from '../../../src/engine/project.js';
import { lintConfigNames, lintConfigOf } from '../../../src/engine/style/linters.js';
import type { ts } from '../../../src/engine/syntax/compiler.js';
import { isShipped } from '../../../src/mcp/types/shipped.js';
import { lineOf } from './positions.js';

/** "'x' is deprecated", and the same of one signature. */
export const DEPRECATED = [6385, 6387];

export const forbidsDeprecated = (project: Project, file: string): boolean =>
  lintConfigNames(
    project,
    file,
    /(?<!node\/|n\/)no-deprecated\b(?!-)|deprecation\/deprecation|strictTypeChecked|strict-type-checked/,
  ) && !/no-deprecated['"]?\s*:\s*\[?\s*['"]?(off|0|warn|1)\b/.test(lintConfigOf(project, file));

/** What the compiler tells an editor, which its public types leave out. */
type WithSuggestions = ts.Program & { getSuggestionDiagnostics(source: ts.SourceFile): ts.DiagnosticWithLocation[] };

const DISABLING = /eslint-disable(-line|-next-line)?(?:[^\n]*deprecat|[ \t]*(?:\*\/|--|$))/gm;

function isAllowed({ file, start }: ts.DiagnosticWithLocation): boolean {
  return [...file.text.matchAll(DISABLING)].some(({ index, 1: scope }) =>
    scope ? lineOf(file, index) + (scope === '-line' ? 0 : 1) === lineOf(file, start) : index < start,
  );
}

export const deprecationsIn = (program: ts.Program, source: ts.SourceFile): ts.Diagnostic[] =>
  (program as WithSuggestions)
    .getSuggestionDiagnostics(source)
    .filter(
      ({ code, relatedInformation: [declared] = [] }) =>
        DEPRECATED.includes(code) && declared?.file && isShipped(declared.file),
    )
    .filter((found) => !isAllowed(found));
