// The first lines of a new helper module.
import { groupBy } from '../../src/engine/collections.js';
import type { Project } from '../../src/engine/project.js';
import { lintConfigNames } from '../../src/engine/style/linters.js';
import { HELPER_HEADER } from '../../src/mcp/helper-module.js';

const OPENING_COMMENT = /^(?:#!.*\n)?\s*(\/\*[^]*?\*\/|(?:\/\/.*\n)*\/\/.*)/;

/** The licence notice that most of a package's files start with. Linters ask it of each file. */
export function noticeOf(project: Project, file: string): string | undefined {
  const comments = [...project.sources.keys()]
    .filter((other) => project.original.has(other) && project.packageOf(other) === project.packageOf(file))
    .map((other) => OPENING_COMMENT.exec(project.original.get(other)!.replaceAll('\r\n', '\n'))?.[1] ?? '');
  const notices = comments.filter((comment) => /copyright|licen[cs]e/i.test(comment));
  const [commonest] = [...groupBy(notices, (notice) => notice).values()].sort((a, b) => b.length - a.length);
  return notices.length * 2 > comments.length ? commonest![0] : undefined;
}

/** The rules of airbnb's preset that forbid what other presets ask for, such as `for…of`, each with the code that may break it. */
const AIRBNB_RULES: Readonly<Record<string, RegExp>> = {
  'class-methods-use-this': /\bclass \w/,
  'no-await-in-loop': /\b(for|while) \([^]*\bawait\b/,
  'no-continue': /\bcontinue\b/,
  'no-param-reassign': /^\s*(delete \w+[.?[]|\w+(\.\w+|\[.*\])+ (\?\?)?= )/m,
  'no-restricted-syntax': /\bfor (await )?\(.* of /,
  'no-underscore-dangle': /\._\w/,
  'no-void': /\bvoid [\w(]/,
};

function exceptionsFor(project: Project, file: string, code: string): string {
  const rules = Object.keys(AIRBNB_RULES).filter((rule) => AIRBNB_RULES[rule]!.test(code));
  return rules.length > 0 && lintConfigNames(project, file, /airbnb/)
    ? `/* eslint-disable ${rules.join(', ')} */\n`
    : '';
}

export function headerFor(project: Project, file: string, code: string): string {
  const notice = noticeOf(project, file);
  return `${notice ? `${notice}\n\n` : ''}${HELPER_HEADER}\n${exceptionsFor(project, file, code)}`;
}
