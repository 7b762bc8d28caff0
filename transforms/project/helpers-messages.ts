import { codeList, defineMessages } from '../../src/engine/messages.js';

export const MESSAGES = defineMessages({
  written: (names: readonly string[]) =>
    `This module contains the helpers that the migrated code uses: ${codeList(names)}.`,
  inlined: (names: readonly string[]) => `This file now contains the helpers that it uses: ${codeList(names)}.`,
  updated: (names: readonly string[]) =>
    `Updated ${codeList(names)}, which an earlier release of \`mcp-migrate\` wrote.`,
  removed: (names: readonly string[]) => `Removed ${codeList(names)}, which your code no longer needs.`,
  'module-removed': 'Your code no longer needs the helpers in this module, so it is deleted.',
  'kept-edited': (name: string, isNeeded: boolean) =>
    isNeeded
      ? `You edited \`${name}\`, so \`mcp-migrate\` does not update it.`
      : `Your code no longer needs \`${name}\`. You edited it, so it stays until you delete it.`,
  edited: (name: string, options: readonly string[]) =>
    `\`${name}\` now gets ${codeList(options)} but has no code for that, and \`mcp-migrate\` does not update a helper that you edited. Delete it, run \`mcp-migrate\` again, and then apply your changes to the new version.`,
  'not-copied': (module: string) =>
    `This copies files by name and would leave out the new ${module}, so the server would not start. Copy that file too.`,
  'second-copy': (name: string, holder: string) =>
    `${holder} has its own \`${name}\`, and two copies would not share their state. Keep one, export it, and import it in the other file.`,
});
