import { parse, printParseErrorCode, type ParseError } from 'jsonc-parser';
import { MigrationError } from './errors.js';

const DEPENDENCY_SECTIONS = ['dependencies', 'peerDependencies', 'optionalDependencies', 'devDependencies'] as const;

export type DependencySection = (typeof DEPENDENCY_SECTIONS)[number];

export type Manifest = Partial<Record<DependencySection, Record<string, string>>> & {
  name?: string;
  [field: string]: unknown;
};

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** The value at a path of keys in parsed JSON or YAML, whatever shape the user gave it. */
export const valueAt = (value: unknown, ...keys: string[]): unknown =>
  keys.reduce((inner, key) => (isRecord(inner) ? inner[key] : undefined), value);

/** JSON that may have comments. `label` names the file in the error. */
export function parseJson(text: string, label: string): unknown {
  const errors: ParseError[] = [];
  let value: unknown;
  try {
    value = parse(text, errors, { allowTrailingComma: true });
  } catch {
    throw new MigrationError(`${label} is nested too deeply to read.`);
  }
  if (errors[0]) {
    const line = text.slice(0, errors[0].offset).split('\n').length;
    throw new MigrationError(`${label} is not valid JSON: ${printParseErrorCode(errors[0].error)} on line ${line}.`);
  }
  return value;
}

export function parseJsonObject(text: string, label: string): Record<string, unknown> {
  const value = parseJson(text, label);
  if (!isRecord(value)) throw new MigrationError(`${label} does not hold a JSON object.`);
  return value;
}

export const sectionsDeclaring = (manifest: Manifest, name: string): DependencySection[] =>
  DEPENDENCY_SECTIONS.filter((section) => typeof valueAt(manifest, section, name) === 'string');

export const dependencyNames = (manifest: Manifest): string[] =>
  DEPENDENCY_SECTIONS.flatMap((section) => Object.keys(manifest[section] ?? {}));

export const packageNameOf = (module: string): string => /^(@[^/]*\/)?[^/]*/.exec(module)![0];
