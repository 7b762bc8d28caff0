// What each release wrote into projects. `record-release.js` writes this data.
import fs from 'node:fs';
import path from 'node:path';
import { groupBy, unique } from '../engine/collections.js';
import { packageNameOf } from '../engine/manifest.js';
import { shippedFile } from '../engine/own-package.js';
import { OPTIONS_TYPE, dependsOnOptions, optionsOf, parseHelper, tailored } from './helper-branches.js';
import { commentDigestOf, digestsOf, parsedHelper, signatureOf } from './helper-digests.js';
import type { Helper } from './helper-library.js';

export interface ReleasedHelper {
  name: string;
  /** Of its code in both languages, with each choice of branches. */
  digests: string[];
  signature: string;
  /** The digest of its comment. */
  comment?: string;
  isShort?: true;
  /** The packages that it imports. */
  packages?: string[];
}

export const RELEASES_FOLDER = shippedFile('runtime/released');

let byName: ReadonlyMap<string, ReleasedHelper[]> | undefined;

export const releasedHelpers = (): ReadonlyMap<string, readonly ReleasedHelper[]> =>
  (byName ??= groupBy(
    fs
      .readdirSync(RELEASES_FOLDER)
      .flatMap((file) => JSON.parse(fs.readFileSync(path.join(RELEASES_FOLDER, file), 'utf8')) as ReleasedHelper[]),
    ({ name }) => name,
  ));

export const releasesOf = (name: string): readonly ReleasedHelper[] => releasedHelpers().get(name) ?? [];

function variantsOf(helper: Helper): Helper[] {
  if (!dependsOnOptions(helper) || helper.name === OPTIONS_TYPE) return [helper];
  return optionsOf(parseHelper(helper.code).statements[0]!)
    .reduce((sets: string[][], option) => [...sets, ...sets.map((set) => [...set, option])], [[]])
    .map((options) => tailored(helper, new Set(options)));
}

export const recordOf = (library: readonly Helper[]): ReleasedHelper[] =>
  library.map((helper) => ({
    name: helper.name,
    digests: unique(
      variantsOf(helper).flatMap((variant) =>
        (helper.isType ? [true] : [true, false]).flatMap((isTyped) => digestsOf(...parsedHelper(variant, isTyped))),
      ),
    ),
    signature: signatureOf(helper, (used) => library.find(({ name }) => name === used)),
    ...(helper.comment && { comment: commentDigestOf(helper.comment) }),
    ...(helper.isShort && { isShort: true }),
    ...(helper.imports.length > 0 && { packages: unique(helper.imports.map(({ module }) => packageNameOf(module))) }),
  }));
