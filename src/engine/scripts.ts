// A package's scripts, and the commands that its manifest gives for starting it.
import { unique } from './collections.js';
import { isRecord, valueAt } from './manifest.js';
import { join } from './paths.js';
import type { Package } from './workspace.js';

/** Leaves out the test script that `npm init` writes, which only fails. */
export const scriptsOf = ({ manifest: { scripts } }: Package): [name: string, line: string][] =>
  Object.entries(isRecord(scripts) ? scripts : {}).filter(
    (script): script is [string, string] => typeof script[1] === 'string' && !script[1].includes('no test specified'),
  );

export const scriptOf = (found: Package, wanted: string): string | undefined =>
  scriptsOf(found).find(([name]) => name === wanted)?.[1];

/** A file for Node to run, or a line for the shell. */
export type Start = { dir: string } & ({ file: string } | { line: string });

/** One runner with one file, so that arguments can be added. */
const PLAIN_LINE =
  /^(?:cross-env +)?(?:\w+=[^\s&|;]* +)*(?:npx +)?(?:node|tsx|ts-node|bun(?: run)?) +(?:(?:--import|--loader|--require|-r) +\S+ +|--?[\w-]+(?:=\S+)? +)*([\w./@-]+)(?: [^&|;<>`#]*)?$/;

/** Another script may run the server's file in order to do something else. */
const SERVING_SCRIPT =
  /^(start|serve|server|dev)$|^((start|serve|server|dev)[:-])?(mcp[:-])?(stdio|sse|http|streamable[\w-]*|mcp)$/i;

/** The folders of programs that are not what a package ships. */
export const UNSHIPPED_FOLDER = /(^|\/)(examples?|samples?|demos?|docs?|scripts|bench(marks?)?|evals?)\//i;

export function fileRunBy(start: Start): string | undefined {
  if ('file' in start) return start.file;
  const name = PLAIN_LINE.exec(start.line)?.[1];
  return name === undefined || name === 'watch' ? undefined : join(start.dir, name === '.' ? 'index' : name);
}

/** Of several commands, `npx` runs the one with the package's name. */
function binOf({ manifest: { bin, name } }: Package): unknown {
  if (!isRecord(bin)) return bin;
  const files = unique(Object.values(bin));
  return files.length === 1 ? files[0] : valueAt(bin, String(name).replace(/^@.*\//, ''));
}

export function mainStartOf(found: Package, isLibrary: boolean): Start | undefined {
  const { dir, manifest } = found;
  const file = binOf(found) ?? (isLibrary || manifest['bin'] !== undefined ? undefined : manifest['main']);
  const line = isLibrary ? undefined : scriptOf(found, 'start');
  // `npm init` also writes a `main`, whether or not there is such a file.
  const isDefault = manifest['bin'] === undefined && file === 'index.js';
  if (typeof file === 'string' && !(isDefault && line)) return { dir, file: join(dir, file) };
  return line ? { dir, line } : undefined;
}

export function otherStartsOf(found: Package): Start[] {
  const { dir, manifest } = found;
  const files = Object.values(isRecord(manifest['bin']) ? manifest['bin'] : {});
  const scripts = scriptsOf(found).filter(
    ([name, line]) => SERVING_SCRIPT.test(name) && !/\b(watch|inspect)\b/.test(line),
  );
  return [
    ...files.map((file) => ({ dir, file: join(dir, String(file)) })),
    ...scripts.map(([, line]) => ({ dir, line })),
  ];
}
