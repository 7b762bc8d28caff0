import { defineMessages } from '../../src/engine/messages.js';
import { AGENTS } from '../../src/mcp/sdk/frameworks.js';
import type { UnstableApi } from './dependencies-ranges.js';

interface Changes {
  added: readonly string[];
  narrowed: readonly string[];
  removed: readonly string[];
  /** Dependencies whose last use the migration took away. */
  unused: readonly string[];
  isZodRaised: boolean;
  /** The scripts that no longer leave zod out of a bundle. */
  rebundled: readonly string[];
  narrowFor: UnstableApi | undefined;
  /** What a narrow range makes exact. */
  exact: readonly string[];
}

const listed = (names: readonly string[]): string => names.map((name) => `\`${name}\``).join(', ');

const UNSTABLE: Record<UnstableApi, string> = {
  middleware: 'calls its experimental `use()`',
  'private-members': 'reads its private members',
};

export const MESSAGES = defineMessages({
  declared: ({ added, narrowed, removed, unused, isZodRaised, rebundled, narrowFor, exact }: Changes) =>
    [
      added.length > 0 && `Added ${listed(added)}.`,
      narrowed.length > 0 && `Narrowed the range of ${listed(narrowed)}.`,
      isZodRaised && 'Raised `zod` to 4.2, the first release whose schemas SDK v2 reads in full.',
      rebundled.length > 0 && `zod is now bundled by ${listed(rebundled)}, because SDK v2 needs its own zod 4.`,
      removed.length > 0 && `Removed ${listed(removed)}.`,
      unused.length > 0 && `Removed ${listed(unused)}, which nothing loads now.`,
      narrowFor &&
        `The SDK stays on one minor release, because the code ${UNSTABLE[narrowFor]}, which the next may change.`,
      narrowFor &&
        exact.length > 0 &&
        `The version of ${listed(exact)} is exact, because a patch release can ask for a newer SDK.`,
    ]
      .filter(Boolean)
      .join(' '),
  'external-zod':
    "The bundle holds the SDK and leaves zod out, so SDK v2 would look for `zod/v4` in this project's zod, which has none. Bundle zod too, or leave the SDK out as well.",
  'peer-dependency':
    'The users of this package now have to provide SDK v2 in place of v1. Publish it as a new major version.',
  'no-manifest': (packages: readonly string[]) => `There is no package.json to change. Install ${listed(packages)}.`,
  'pinned-sdk': `This release of \`${AGENTS}\` accepts one exact release of SDK v2, older than the migrated code needs, so npm refuses to install both. Allow it with an override, or keep the two in separate packages.`,
  unbundled: (helperFile: string) =>
    `The SDK is not installed with this package, and was loaded only through this file. ${helperFile} loads its packages directly. If your bundle is made from this file alone, re-export them here and import them from here.`,
});
