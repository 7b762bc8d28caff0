import type { Manager } from '../../src/analysis/package-managers.js';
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
  declared: ({ added, narrowed, removed, unused, isZodRaised, narrowFor, exact }: Changes) =>
    [
      added.length > 0 && `Added ${listed(added)}.`,
      narrowed.length > 0 && `Narrowed the range of ${listed(narrowed)}.`,
      isZodRaised && 'Raised `zod` to 4.2, the first release whose schemas SDK v2 reads in full.',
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
  'zod-exception': (names: readonly string[]) =>
    `An override forces an older zod on every package, so ${listed(names)} now have an exception. They need zod 4.2.`,
  'forced-zod': (managers: readonly Manager[]) =>
    `This override forces an older zod on SDK v2, which needs its own zod 4.2. ${
      managers.includes('Bun')
        ? 'Bun cannot make an exception for one package. Remove the override: your code keeps the zod that it declares.'
        : `${managers.join(' and ')} write an exception in different ways. Name yours in \`packageManager\` and run again, or remove the override.`
    }`,
  'unknown-zod': (specifier: string) =>
    `No lockfile or catalog here says which zod \`${specifier}\` is, and SDK v2 needs an adapter for zod 3. Run again with the lockfile in place, or declare a range. Until then this server stays on SDK v1.`,
  'held-back': (name: string) =>
    `A resolution keeps the SDK's \`${name}\` on version 1. Yarn 1 would pick version 2, and refuse to install it on Node 20.`,
  'bundled-zod': 'The bundle holds the SDK, so it now holds the zod 4 that SDK v2 needs too.',
  'external-zod':
    "The bundle holds the SDK and leaves zod out, so SDK v2 would look for `zod/v4` in this project's zod, which has none. Bundle `zod/v4` too, or leave the SDK out as well.",
  'declared-for-node-20': (name: string) =>
    `Added version 1 of \`${name}\`, which the SDK loads. pnpm would pick version 2, and \`engine-strict\` would refuse it on Node 20.`,
  'peer-dependency':
    'The users of this package now have to provide SDK v2 in place of v1. Publish it as a new major version.',
  'no-manifest': (packages: readonly string[]) =>
    `There is no package.json to change, or it is ignored. Install ${listed(packages)}.`,
  'pinned-sdk': `This release of \`${AGENTS}\` accepts one exact release of SDK v2, older than the migrated code needs, so npm refuses to install both. Allow it with an override, or keep the two in separate packages.`,
  unbundled: (helperFile: string) =>
    `The SDK is not installed with this package, and was loaded only through this file. ${helperFile} loads its packages directly. If your bundle is made from this file alone, re-export them here and import them from here.`,
});
