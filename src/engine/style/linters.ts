// What can be told of a project's linters without running their configs.
import { memoize } from '../collections.js';
import type { Edit } from '../edits.js';
import { dependencyNames } from '../manifest.js';
import { basename, dirname, isWithin } from '../paths.js';
import type { Project } from '../project.js';
import type { ts } from '../syntax/compiler.js';
import { fileOf } from '../syntax/nodes.js';
import { wrap } from '../syntax/rewrite.js';
import type { Package } from '../workspace.js';

const LINTERS = /^(eslint|xo|oxlint|standard|ts-standard|gts|@biomejs\/biome)$/;

const LINT_CONFIG = /^(\.eslintrc.*|(eslint|xo)\.config\..*|\.?biome\.jsonc?|\.oxlintrc\.json)$/i;

export const packagesAround = ({ packages }: Project, file: string): Package[] =>
  packages.filter(({ dir }) => isWithin(file, dir));

export const toolsFor = (project: Project, file: string): string[] =>
  packagesAround(project, file).flatMap(({ manifest }) => dependencyNames(manifest));

export const hasLinter = (project: Project, file: string): boolean =>
  toolsFor(project, file).some((name) => LINTERS.test(name));

/** Says that a setting which was checked is a string. Linters forbid `!`, and some `as string` too. */
export const assertString = (project: Project, setting: ts.Node): Edit[] =>
  hasLinter(project, fileOf(setting)) ? wrap(setting, 'String(', ')') : wrap(setting, '', '!');

const configsIn = memoize((texts: Project['original']) =>
  [...texts].filter(([file]) => LINT_CONFIG.test(basename(file))),
);

/** The configs that apply to a file, with the names of the presets and plugins that are installed. */
export function lintConfigOf(project: Project, file: string): string {
  return [
    ...configsIn(project.original).flatMap(([config, text]) =>
      isWithin(file, dirname(config)) ? [basename(config), text] : [],
    ),
    ...packagesAround(project, file).map(({ manifest }) => JSON.stringify([manifest['eslintConfig'], manifest['xo']])),
    ...toolsFor(project, file).filter((name) => LINTERS.test(name) || name.includes('eslint')),
  ].join('\n');
}

/** Whether they name a rule or a preset, other than to turn it off. */
export const lintConfigNames = (project: Project, file: string, rule: RegExp): boolean =>
  lintConfigOf(project, file)
    .split('\n')
    .some((line) => rule.test(line.replace(/[\w@/-]+['"]?\s*:\s*\[?\s*['"]?(off|0)\b|^\s*\/\/.*/g, '')));
