// At the end of stdin, v1 went on to answer what it had read. v2 closes the transport, and drops those requests.
import { isRecord } from '../../src/engine/manifest.js';
import { basename, isCode, isWithin } from '../../src/engine/paths.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { fileOf } from '../../src/engine/syntax/nodes.js';
import { replaceRange } from '../../src/engine/syntax/rewrite.js';
import { fixed } from '../../src/engine/transform.js';
import { isLockfile, shown, type Package } from '../../src/engine/workspace.js';
import { requestHelper } from '../../src/mcp/helper-imports.js';
import { programOf } from '../../src/mcp/program.js';
import type { Migration } from '../../src/mcp/settings.js';
import { MESSAGES } from './messages.js';

const RUNNER = String.raw`(?:(?:timeout \S+|env|\b\w+=\S*) +)*(?:node|tsx|ts-node|bun|deno|npx|docker run|(?:npm|pnpm|yarn) (?:-\S+ )*(?:run )?(?:-\S+ )*(?:start|dev|serve)\S*|\.{0,2}/\S*\.[cm]?js|"?\$\w+"?)(?=\s|$)`;

/** A program whose input is a file of requests, or text that is one. */
const REDIRECTED = new RegExp(String.raw`${RUNNER}[^|;&\n<]*<\s*\S*(?:jsonl?|ndjson|req|input|smoke|session)`, 'im');
const PIPED = new RegExp(String.raw`\|\s*(?:\\\r?\n\s*)?${RUNNER}|${RUNNER}[^|;&\n<]*<`, 'm');
const REQUESTS = /jsonrpc|\.(jsonl|ndjson)\b|cat \S+\.json\s*\|/;

const pipesInShell = (text: string): boolean => REDIRECTED.test(text) || (REQUESTS.test(text) && PIPED.test(text));

/** A child process that is given all its input at once. */
const pipesInCode = (text: string): boolean =>
  /child_process|execa|tinyexec|\bzx\b/.test(text) &&
  REQUESTS.test(text) &&
  (/\bstdin[!?]?\.end\(|\binput\s*[:,}]/.test(text) || PIPED.test(text));

/** A script, a workflow or a test that sends a package's server its requests, and then ends the input. */
export function pipingFileOf({ original, packageOf }: Project, { dir, installRoot }: Package): string | undefined {
  return [...original].find(([file, text]) => {
    if (isLockfile(file) || !(isWithin(file, dir) || packageOf(file).dir === installRoot)) return false;
    if (basename(file) !== 'package.json') return isCode(file) ? pipesInCode(text) : pipesInShell(text);
    const { scripts } = packageOf(file).manifest;
    return isRecord(scripts) && Object.values(scripts).some((script) => pipesInShell(String(script)));
  })?.[0];
}

export const pipedInput: Migration = {
  id: 'serve-stdio',
  step: 'piped-input',
  after: ['schemas'],
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    return program.invocations.flatMap((made) => {
      const isOfV1 =
        ts.isNewExpression(made) &&
        !made.arguments?.length &&
        program.v1NameOf(made.expression) === 'StdioServerTransport';
      const file = isOfV1 && !program.inTest(made) && pipingFileOf(project, project.packageOf(fileOf(made)));
      if (!file) return [];
      const helper = requestHelper(project, made, 'stdinWithoutEnd');
      const edit = replaceRange(made, made.expression.end, made.end, `(${helper.local}())`);
      return fixed(made, MESSAGES['piped-input'](shown(project, file)), [helper, edit]);
    });
  },
};
