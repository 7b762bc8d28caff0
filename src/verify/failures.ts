// What a failing script complains of, so that a new failure shows beside old ones.

/** A linter's findings in built files change with every build. */
const isBuilt = (file: string): boolean => /(^|[\\/])(dist|build|coverage)[\\/]/.test(file) && !/\bsrc[\\/]/.test(file);

/** Each gives the file and the rule of a diagnostic. A formatter has no rule. */
const DIAGNOSTICS = [
  // Prettier, dprint, Biome and oxlint.
  /\[warn\] (?<file>\S+\.\w+)$/gm,
  /^from (?<file>\S+):$/gm,
  /(?<file>[^\s:]+\.\w+)(?::\d+:\d+)? (?:format|(?<rule>organizeImports|(?:lint|assist)\/[\w/]+)).*━/gm,
  /[x×] (?<rule>[\w-]+\([\w/-]+\)):/gm,
];

/** ESLint names a file, and then lists its problems. */
function eslintRulesIn(output: string): string[] {
  const levels = /too many warnings/.test(output) ? ['error', 'warning'] : ['error'];
  let file = '';
  return output.split(/\r?\n/).flatMap((line) => {
    const [, level = '', rule] = /\s\d+:\d+ +(error|warning) .* {2}([\w@/-]+)$/.exec(line) ?? [];
    if (rule === undefined && /\.\w+$/.test(line)) file = line;
    return levels.includes(level) && !isBuilt(file) ? [rule!] : [];
  });
}

/** How often each kind occurs. A rule is counted over all files, since code moves between them. */
function failuresIn(output: string): Map<string, number> {
  const counts = new Map<string, number>();
  const add = (kind: string, count = 1): void => void counts.set(kind, (counts.get(kind) ?? 0) + count);
  for (const [, a, b] of output.matchAll(/^(?:#|ℹ) fail (\d+)$|\b(\d{1,6}) (?:failed|failing)\b/gm))
    add('failures', Number(a ?? b));
  for (const [, code] of output.matchAll(/\berror (TS\d+)/g)) add(`errors ${code}`);
  for (const rule of eslintRulesIn(output)) add(`problems with \`${rule}\``);
  // Past its limit, Biome shows other diagnostics each time, so only its total can be compared.
  const isCut = /Diagnostics not shown/.test(output);
  for (const [, total] of isCut ? output.matchAll(/\bFound (\d+) errors?\./g) : []) add('errors', Number(total));
  for (const { groups } of isCut ? [] : DIAGNOSTICS.flatMap((pattern) => [...output.matchAll(pattern)])) {
    const { file = '', rule } = groups!;
    if (!isBuilt(file)) add(rule ? `problems with \`${rule}\`` : `complaints of the format of ${file}`);
  }
  return counts;
}

/** Describes the first kind of failure that is more frequent after than before. */
export function newFailureIn(before: string, after: string): string | undefined {
  const earlier = failuresIn(before);
  const [kind, now] = [...failuresIn(after)].find(([name, count]) => count > (earlier.get(name) ?? 0)) ?? [];
  return kind && `${kind}: ${now} against ${earlier.get(kind) ?? 0}`;
}
