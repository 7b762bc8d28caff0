import { defineMessages } from '../../src/engine/messages.js';

export interface Added {
  file: string;
  entry: string;
  transport: string;
  command: string;
  /** The variables that the test gives a made-up value. */
  placeholders: readonly string[];
}

const NO_TEST = 'No test was added, because';
const USE_VERIFY = 'To compare both clients by hand, run `mcp-migrate verify` on the server.';

export const MESSAGES = defineMessages({
  added: ({ file, entry, transport, command, placeholders }: Added) =>
    `${file} starts ${entry}, connects a legacy client and a 2026-07-28 client over ${transport}, and compares what they list. Run \`${command}\` once. If the server needs ${placeholders.length > 0 ? `more than the placeholders for ${placeholders.join(', ')}` : 'settings to start'}, set them at the top of the test.`,
  'no-entry': `${NO_TEST} no file in this package starts an MCP server under Node on stdio or on a port. A library, a Worker or a framework's route needs a host to run in. ${USE_VERIFY}`,
  'legacy-only': (entry: string) =>
    `${NO_TEST} ${entry} does not serve 2026-07-28 clients yet. Finish the manual work, then run \`mcp-migrate --add-test\` again.`,
  'modern-only': (entry: string) => `${NO_TEST} ${entry} refuses legacy clients, so there is nothing to compare.`,
  'cannot-start': (entry: string, why: string) =>
    `${NO_TEST} a test could not start ${entry} by itself: ${why}. ${USE_VERIFY}`,
  'needs-credentials': (place: string) =>
    `${NO_TEST} the endpoint asks for credentials that a test cannot make up (${place}). To compare both clients by hand, run \`mcp-migrate verify --url <url> --header <header>\`.`,
  'no-place': (command: string) =>
    `${NO_TEST} no new file was found that \`${command}\` would run and that the build would accept. Let the test script run a folder or a glob, then run \`mcp-migrate --add-test\` again.`,
  updated: 'The test now expects the server to refuse its legacy client.',
  outdated:
    'This test connects a legacy client, which the server refuses after `--legacy drop`, so it fails. Expect that connection to fail, or keep only the 2026-07-28 client. If you delete the file, also take its name out of the scripts in package.json.',
});
