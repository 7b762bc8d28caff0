import type { Manager } from '../../src/analysis/package-managers.js';
import { codeList, defineMessages } from '../../src/engine/messages.js';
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

const UNSTABLE: Record<UnstableApi, string> = {
  middleware: 'calls its experimental `use()`',
  'private-members': 'reads its private members',
};

export const MESSAGES = defineMessages({
  declared: ({ added, narrowed, removed, unused, isZodRaised, narrowFor, exact }: Changes) =>
    [
      added.length > 0 && `Added ${codeList(added)}.`,
      narrowed.length > 0 && `Narrowed the range of ${codeList(narrowed)}.`,
      isZodRaised && 'Raised `zod` to 4.2, the first release that SDK v2 fully supports.',
      removed.length > 0 && `Removed ${codeList(removed)}.`,
      unused.length > 0 && `Removed ${codeList(unused)}, which your code no longer loads.`,
      narrowFor &&
        `The SDK's range allows only patch releases, because the code ${UNSTABLE[narrowFor]}, which a minor release may change.`,
      narrowFor &&
        exact.length > 0 &&
        `The version of ${codeList(exact)} is exact, because a patch release can require a newer SDK.`,
    ]
      .filter(Boolean)
      .join(' '),
  'zod-exception': (names: readonly string[]) =>
    `Your override forces an older zod on every package. ${codeList(names)} need zod 4.2, so they now have an exception.`,
  'forced-zod': (managers: readonly Manager[]) =>
    `This override forces an older zod on SDK v2, which needs its own zod 4.2. ${
      managers.includes('Bun')
        ? 'Bun cannot make an exception for one package. Remove the override: your code keeps the zod that it declares.'
        : `${managers.join(' and ')} need different syntax for an exception. Name your package manager in \`packageManager\` and run \`mcp-migrate\` again, or remove the override.`
    }`,
  'unknown-zod': (specifier: string) =>
    `No lockfile or catalog here says which zod version \`${specifier}\` means, and zod 3 needs an adapter on SDK v2. Run \`mcp-migrate\` again with the lockfile in place, or declare a version range. Until then this server stays on SDK v1.`,
  'held-back': (name: string) =>
    `A resolution keeps the SDK's \`${name}\` on version 1. Yarn 1 would pick version 2, and refuse to install it on Node 20.`,
  'bundled-zod': 'The bundle includes the SDK, so it now also includes the zod 4 that SDK v2 needs.',
  'external-zod':
    'The bundle includes the SDK but not zod, so SDK v2 would look for `zod/v4` in your zod, which does not have it. Bundle `zod/v4` too, or make the SDK external as well.',
  'declared-for-node-20': (name: string) =>
    `Added version 1 of \`${name}\`, which the SDK loads. pnpm would pick version 2, and \`engine-strict\` would refuse it on Node 20.`,
  'peer-dependency':
    'Users of this package now have to install SDK v2 instead of v1. Publish it as a new major version.',
  'no-manifest': (packages: readonly string[]) =>
    `This run has no package.json to change, or ignores it. Install ${codeList(packages)} yourself.`,
  'pinned-sdk': `Your version of \`${AGENTS}\` accepts only one release of SDK v2, which is older than the migrated code needs, so npm refuses to install both. Add an entry to \`overrides\`, or keep the two in separate packages.`,
  unbundled: (helperFile: string) =>
    `This package does not install the SDK for its users, and loaded it only through this file. ${helperFile} imports the SDK directly, so it may fail in your published package. If you bundle only this file, re-export what the helpers need from here, and import it from here.`,
});
