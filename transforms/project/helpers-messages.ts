import { defineMessages } from '../../src/engine/messages.js';

const listed = (names: readonly string[]): string => names.map((name) => `\`${name}\``).join(', ');

export const MESSAGES = defineMessages({
  written: (names: readonly string[]) => `This module holds the helpers that the migrated code uses: ${listed(names)}.`,
  inlined: (names: readonly string[]) => `This file holds the helpers that it uses: ${listed(names)}.`,
  updated: (names: readonly string[]) => `Updated ${listed(names)}, which an earlier release wrote.`,
  removed: (names: readonly string[]) => `Removed ${listed(names)}, which nothing needs now.`,
  'module-removed': 'Nothing needs the helpers of this module now, so it is deleted.',
  'kept-edited': (name: string, isNeeded: boolean) =>
    isNeeded
      ? `\`${name}\` was edited, so no run updates it.`
      : `Nothing needs \`${name}\` now. It was edited, so it stays until you delete it.`,
  edited: (name: string, options: readonly string[]) =>
    `\`${name}\` was edited, and has no code for ${listed(options)}, which it is now given. Delete it, run \`mcp-migrate\` again, and then put your changes back.`,
  'not-copied': (module: string) =>
    `This copies files by name, and would leave out the new ${module}, without which the server does not start. Add it.`,
  'second-copy': (name: string, holder: string) =>
    `${holder} has its own \`${name}\`, and two copies would not share what they hold. Keep one, export it, and import it in the other file.`,
});
