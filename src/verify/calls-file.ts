// The requests that the user allows `verify` to make.
import { isSpecType, type CreateMessageResult, type ElicitResult, type Root } from '@modelcontextprotocol/client';
import { MigrationError } from '../engine/errors.js';
import { isRecord } from '../engine/manifest.js';
import { readJsonFile, type Json } from './json.js';

export type Answer = ElicitResult | CreateMessageResult;

export interface Call {
  kind: keyof typeof METHODS;
  /** A resource's is its URI. */
  name: string;
  arguments: Json;
  answers: Answer[];
  only: 'old' | 'new' | undefined;
  varies: boolean;
  cancelAfterMs: number | undefined;
}

export interface CallsFile {
  calls: Call[];
  roots: Root[];
}

export const NO_CALLS: CallsFile = { calls: [], roots: [] };

const METHODS = { tool: 'tools/call', prompt: 'prompts/get', resource: 'resources/read' } as const;

const isAnswer = (given: unknown): boolean =>
  typeof given === 'string' || isSpecType.ElicitResult(given) || isSpecType.CreateMessageResult(given);

const NAME: Rule = ['a name', (given) => typeof given === 'string' && given !== ''];

type Rule = [expected: string, accepts: (given: unknown) => boolean];

const CALL_RULES: Record<string, Rule> = {
  tool: NAME,
  prompt: NAME,
  resource: ['a URI', NAME[1]],
  arguments: ['an object', isRecord],
  answers: [
    'a list of answers, such as { "action": "accept", "content": {} } to a form and "some text" from a model',
    (given) => Array.isArray(given) && given.every(isAnswer),
  ],
  only: ['"old" or "new"', (given) => given === 'old' || given === 'new'],
  varies: ['true or false', (given) => typeof given === 'boolean'],
  cancelAfterMs: [
    'a whole number from 0 to 60000',
    (given) => Number.isInteger(given) && Number(given) >= 0 && Number(given) <= 60_000,
  ],
};

const FILE_RULES: Record<string, Rule> = {
  calls: ['a list', Array.isArray],
  roots: [
    'a list such as [{ "uri": "file:///data" }]',
    (given) => Array.isArray(given) && given.every((root) => isSpecType.Root(root)),
  ],
};

function checked(given: unknown, rules: Record<string, Rule>, label: string): Json {
  if (!isRecord(given)) throw new MigrationError(`${label} is not an object.`);
  for (const [key, value] of Object.entries(given)) {
    if (!Object.hasOwn(rules, key))
      throw new MigrationError(
        `${label} has the unknown key "${key}". The keys are: ${Object.keys(rules).join(', ')}.`,
      );
    const [expected, accepts] = rules[key]!;
    if (!accepts(value)) throw new MigrationError(`${label}: "${key}" has to be ${expected}.`);
  }
  return given;
}

const answerOf = (given: string | Answer): Answer =>
  typeof given === 'string'
    ? { role: 'assistant', model: 'mcp-migrate', content: { type: 'text', text: given } }
    : given;

function callOf(entry: unknown, label: string): Call {
  const given = checked(entry, CALL_RULES, label) as Partial<Omit<Call, 'answers'>> & {
    answers?: (string | Answer)[];
  } & Partial<Record<Call['kind'], string>>;
  const [kind, ...others] = (Object.keys(METHODS) as Call['kind'][]).filter((key) => key in given);
  if (!kind || others.length > 0) throw new MigrationError(`${label} needs one of "tool", "prompt" and "resource".`);
  const { arguments: args = {}, answers = [], only, varies = false, cancelAfterMs } = given;
  return { kind, name: given[kind]!, arguments: args, answers: answers.map(answerOf), only, varies, cancelAfterMs };
}

export function readCalls(file: string): CallsFile {
  const given = readJsonFile(file);
  const { calls = [], roots = [] } = checked(Array.isArray(given) ? { calls: given } : given, FILE_RULES, file);
  return {
    calls: (calls as unknown[]).map((entry, index) => callOf(entry, `Call ${index + 1} in ${file}`)),
    roots: roots as Root[],
  };
}

export const requestOf = ({ kind, name, arguments: args }: Call): { method: string; params: Json } => ({
  method: METHODS[kind],
  params: kind === 'resource' ? { uri: name } : { name, arguments: args },
});
