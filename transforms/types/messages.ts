import { defineMessages } from '../../src/engine/messages.js';
import { markedBy, type CompilerError } from './facts/errors.js';

/** The first line says what is wrong and the last says why. Those between can fill a screen. */
const wordsOf = ({ code, lines: [first, ...more] }: CompilerError): string =>
  [`TS${code}:`, first!, ...more.slice(-1)].map((line) => line.trim()).join(' ');

export const MESSAGES = defineMessages({
  'new-error': (error: CompilerError, isInstalled: boolean, hasNewCompiler: boolean) =>
    `The migrated code does not compile here. Change it to fit the types of SDK v2${hasNewCompiler ? ' and TypeScript 5' : ''}. ${wordsOf(error)}${isInstalled ? '' : ' If the error was there before, install the dependencies and run `mcp-migrate` again.'}`,
  deprecated: (error: CompilerError) =>
    `SDK v2 deprecates \`${markedBy(error)}\`. It still works, but your linter forbids deprecated code. Use the replacement that the SDK's \`@deprecated\` comment names, or turn off \`no-deprecated\` for this line.`,
  'not-checked': (limit: number) =>
    `\`mcp-migrate\` could not check the types of this build, because it has over ${limit} MiB of code, or code that is nested too deeply. Run again with \`--no-type-check\`, and then run your own compiler.`,
  'union-member': (member: string) =>
    `Before 1.22, SDK v1 let you read \`${member}\` from any kind of content. SDK v2 does not, so the code now has a cast.`,
  'extra-member': (type: string) =>
    `Before 1.22, SDK v1 allowed extra members in a \`${type}\`. SDK v2 does not, so the object now has a cast.`,
  'json-list':
    'SDK v2 types a schema as JSON, which does not allow a `readonly` array, so the schema now has a copy of the array.',
  'json-value': (type: string) =>
    `SDK v2 expects JSON here, where v1 accepted any object, so the value is now cast to \`${type}\`.`,
  'json-properties': "SDK v2 types a schema's `properties` as JSON, so a cast gives them their old type.",
  'json-cast': 'SDK v2 types this value as JSON, so the cast now goes through `unknown`.',
  'generic-arguments':
    'The compiler cannot tell that `flatContext` leaves a value of this generic type unchanged, so the result is cast back.',
  'moved-error': (directive: string) =>
    `The error that \`${directive}\` suppresses is now on this line, so the comment moved with it.`,
  'unused-directive': 'This line compiles on SDK v2, so its `@ts-expect-error` is removed.',
  'node-types':
    "The migrated code needs Node's types, which this config does not load, so `types` now includes `node`.",
});
