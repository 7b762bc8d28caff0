// From the text of a config file to its values, or to an error that gives the place.
import { parseTree, printParseErrorCode, type Node, type ParseError } from 'jsonc-parser';
import { MigrationError } from '../engine/errors.js';
import { lettersOf, nearestTo } from '../engine/likeness.js';
import { CONFIG_VERSION, FLAGS_ONLY, KEYS, type Config, type ValueType } from './keys.js';

const MAX_QUOTED_LENGTH = 60;

const shortened = (text: string): string =>
  text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}…` : text;

function whyUnknown(key: string): string {
  for (const [why, flags] of FLAGS_ONLY) {
    const flag = flags.find((name) => [lettersOf(name), `${lettersOf(name)}s`].includes(lettersOf(key)));
    if (flag) return `A config file cannot set "${key}", because it ${why}. Pass --${flag} on the command line.`;
  }
  const known = Object.keys(KEYS).filter((name) => name !== '$schema' && name !== 'version');
  const nearest = nearestTo(key, Object.keys(KEYS));
  const advice = nearest ? `Did you mean "${nearest}"?` : `The keys are ${known.join(', ')}.`;
  return `Unknown key "${shortened(key)}". ${advice}`;
}

const ADVICE_BY_SYMBOL: readonly [RegExp, string][] = [
  [/^['`‘’“”„«»]/, 'Use straight double quotes (").'],
  [/^#/, 'Start a comment with //.'],
  [/^(true|false|null)$/i, 'Write it in lower case.'],
  [/^[\p{L}_$]/u, 'Put keys and strings in double quotes.'],
];

function whyInvalid(symbol: string): string {
  const invisible = /[\p{Z}\p{C}]/u.exec(symbol)?.[0];
  if (invisible !== undefined) {
    const code = invisible.codePointAt(0)!.toString(16).toUpperCase().padStart(4, '0');
    const name = code === '00A0' ? 'a no-break space' : 'an invisible character';
    return `This is not valid JSON: it has ${name} (U+${code}). Delete it, or type a plain space.`;
  }
  const advice = ADVICE_BY_SYMBOL.find(([pattern]) => pattern.test(symbol))?.[1];
  return [`This is not valid JSON: ${shortened(symbol)} is not allowed here.`, advice].filter(Boolean).join(' ');
}

function describe(type: ValueType): string {
  if (type.kind === 'list') return 'a list in square brackets';
  if (type.kind === 'version') return `${CONFIG_VERSION} for this release of mcp-migrate`;
  if (type.kind === 'choice') return type.noun ?? `"${type.choices().join('" or "')}"`;
  return { boolean: 'true or false', count: 'a whole number, 0 or more', text: 'a string that is not empty' }[
    type.kind
  ];
}

/** `label` names the file in errors. */
export function parseConfig(text: string, label: string): Config {
  const errorAt = (offset: number, problem: string): MigrationError => {
    const lines = text.slice(0, offset).split(/\r\n?|\n/);
    return new MigrationError(`${label}:${lines.length}:${lines.at(-1)!.length + 1}: ${problem}`);
  };

  const valueOf = (node: Node, type: ValueType, subject: string): unknown => {
    const value: unknown = node.value;
    if (type.kind === 'list' && node.type === 'array')
      return node.children!.map((item) => valueOf(item, type.item, `Each item of ${subject}`));
    if (type.kind === 'boolean' && typeof value === 'boolean') return value;
    if (type.kind === 'count' && Number.isSafeInteger(value) && Number(value) >= 0) return value;
    if (type.kind === 'text' && typeof value === 'string' && value.trim() !== '') {
      const problem = type.check?.(value);
      if (problem !== undefined) throw errorAt(node.offset, `${subject} ${problem}.`);
      return value;
    }
    if (type.kind === 'version' && value === CONFIG_VERSION) return value;
    let advice = '';
    if (type.kind === 'choice' && typeof value === 'string') {
      // As on the command line.
      const choice = value.trim().toLowerCase();
      if (type.choices().includes(choice)) return choice;
      const nearest = type.noun && nearestTo(value, type.choices());
      if (type.noun) advice = nearest ? ` Did you mean "${nearest}"?` : ' `mcp-migrate list` names them all.';
    }
    const given = shortened(text.slice(node.offset, node.offset + node.length).replace(/\s+/g, ' '));
    throw errorAt(node.offset, `${subject} must be ${describe(type)}, but it is ${given}.${advice}`);
  };

  const errors: ParseError[] = [];
  let root: Node | undefined;
  try {
    root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  } catch {
    throw new MigrationError(`${label} is nested too deeply to read.`);
  }
  if (errors[0]) {
    const { error, offset, length } = errors[0];
    const cause = printParseErrorCode(error)
      .replace(/\B[A-Z]/g, ' $&')
      .toLowerCase();
    const symbol = text.slice(offset, offset + length);
    throw errorAt(offset, cause === 'invalid symbol' ? whyInvalid(symbol) : `This is not valid JSON (${cause}).`);
  }
  if (root?.type !== 'object') throw errorAt(root?.offset ?? 0, 'The file must hold one JSON object.');

  const values = new Map<string, unknown>();
  for (const { offset, children } of root.children!) {
    const [{ value: key }, value] = children as [Node & { value: string }, Node];
    if (!Object.hasOwn(KEYS, key)) throw errorAt(offset, whyUnknown(key));
    if (values.has(key)) throw errorAt(offset, `"${key}" is set twice. Delete one of the two.`);
    if (key === 'only' && value.children?.length === 0)
      throw errorAt(
        value.offset,
        '"only" is empty, so nothing would be migrated. Delete the key to run every transform.',
      );
    values.set(key, valueOf(value, KEYS[key as keyof Config], `"${key}"`));
  }
  values.delete('$schema');
  values.delete('version');
  return Object.fromEntries(values);
}
