import { defineMessages } from '../../src/engine/messages.js';
import { markedBy, type CompilerError } from './facts/errors.js';

/** The first line says what is wrong and the last says why. Those between can fill a screen. */
const wordsOf = ({ code, lines: [first, ...more] }: CompilerError): string =>
  [`TS${code}:`, first!, ...more.slice(-1)].map((line) => line.trim()).join(' ');

export const MESSAGES = defineMessages({
  'new-error': (error: CompilerError, isInstalled: boolean, hasNewCompiler: boolean) =>
    `The migrated code does not compile here, and has to be changed to fit SDK v2${hasNewCompiler ? ' and TypeScript 5' : ''}. ${wordsOf(error)}${isInstalled ? '' : ' If the error was there before, install the dependencies and run again.'}`,
  deprecated: (error: CompilerError) =>
    `SDK v2 deprecates \`${markedBy(error)}\`, which still works, and your linter forbids deprecated code. Turn its \`no-deprecated\` rule off for this line, or use what the SDK's comment on it names.`,
  'not-checked': (limit: number) =>
    `The types of this build were not checked: it has over ${limit} MiB of code, or code that is nested too deeply. Run again with --no-type-check, and then run your own compiler.`,
  'union-member': (member: string) =>
    `SDK v1 before 1.22 let \`${member}\` be read from any kind of content. It is now read through a cast.`,
  'extra-member': (type: string) =>
    `SDK v1 before 1.22 took any further member in a \`${type}\`. The object stays as it is, with a cast.`,
  'json-list': 'SDK v2 types a schema as JSON, which has no `readonly` list. The schema now has a copy of the list.',
  'json-value': (type: string) =>
    `SDK v2 wants the type of JSON here, where v1 took any object. The value is cast to \`${type}\`.`,
  'json-properties': "SDK v2 types a schema's `properties` as JSON. A cast gives them the type that they had.",
  'json-cast': 'SDK v2 types this value as JSON, so the cast now goes through `unknown`.',
  'generic-arguments':
    'The compiler cannot tell that `flatContext` leaves a value of this generic type alone, so it is cast back.',
  'moved-error': (directive: string) =>
    `The error that \`${directive}\` suppresses is now reported on this line, so the comment follows it.`,
  'unused-directive': 'This line compiles on SDK v2, so its `@ts-expect-error` is removed.',
  'node-types':
    "The migrated code needs Node's types, which the compiler does not load by itself here. `types` now names them.",
});
