import picomatch from 'picomatch';
import type { Options } from 'prettier';
import { parse as parseYaml } from 'yaml';
import { lineEndingOf } from './edits.js';
import { dependencyNames, isRecord, parseJsonObject } from './manifest.js';
import { ancestorsOf, dirname, isCode, isWithin, join, relative } from './paths.js';
import type { Project } from './project.js';
import { styleOf } from './syntax/style.js';

const DATA_CONFIGS = ['.prettierrc', '.prettierrc.json', '.prettierrc.yaml', '.prettierrc.yml'];

function parseConfig(text: string): unknown {
  try {
    return text.trimStart().startsWith('{') ? parseJsonObject(text, '') : parseYaml(text);
  } catch {
    return undefined;
  }
}

/** Read as data. Prettier's own lookup would run a JavaScript config, a shared config or a plugin. */
function configuredOptions(project: Project, file: string): Record<string, unknown> | undefined {
  for (const dir of ancestorsOf(dirname(file))) {
    const text = DATA_CONFIGS.map((name) => project.texts.get(join(dir, name))).find((found) => found !== undefined);
    const config =
      project.packages.find((found) => found.dir === dir)?.manifest['prettier'] ??
      (text === undefined ? undefined : parseConfig(text));
    if (!isRecord(config)) continue;
    const overrides = (Array.isArray(config['overrides']) ? config['overrides'] : [])
      .filter(isRecord)
      .filter(({ files }) =>
        [files]
          .flat()
          .some(
            (glob) =>
              typeof glob === 'string' &&
              glob !== '' &&
              picomatch.isMatch(relative(dir, file), glob, { basename: !glob.includes('/') }),
          ),
      );
    return Object.assign({}, config, ...overrides.map(({ options }) => options));
  }
  return undefined;
}

function optionsFor(project: Project, file: string): Options | undefined {
  const configured = configuredOptions(project, file);
  const dependsOnPrettier = project.packages.some(
    ({ dir, manifest }) => isWithin(file, dir) && dependencyNames(manifest).includes('prettier'),
  );
  if (!configured && !dependsOnPrettier) return undefined;
  const source = project.sources.get(file)!;
  const { indent, quote, semicolon } = styleOf(source);
  const seen = {
    ...(indent === '\t' ? { useTabs: true } : { tabWidth: indent.length }),
    ...(!configured && { singleQuote: quote === "'", semi: semicolon !== '' }),
  };
  return {
    ...seen,
    ...configured,
    plugins: [],
    filepath: file,
    endOfLine: lineEndingOf(source.text) === '\n' ? 'lf' : 'crlf',
  };
}

/** New texts for the changed files of a project that uses Prettier, where the old text was formatted. */
export async function formatChanges(project: Project, changed: readonly string[]): Promise<Map<string, string>> {
  const formatted = new Map<string, string>();
  for (const file of changed.filter(isCode)) {
    const options = optionsFor(project, file);
    if (!options) continue;
    const prettier = await import('prettier');
    const before = project.original.get(file);
    try {
      if (before === undefined || (await prettier.check(before, options)))
        formatted.set(file, await prettier.format(project.texts.get(file)!, options));
    } catch {
      // Options that need a plugin, or syntax that Prettier refuses: the file keeps the layout that the edits gave it.
    }
  }
  return formatted;
}
