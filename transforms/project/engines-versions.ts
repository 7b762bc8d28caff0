// Where a file that is not code names a Node before 20, and what can take its place.
import { isMap, isScalar, isSeq, parseAllDocuments, visit, type Scalar } from 'yaml';
import { basename } from '../../src/engine/paths.js';
import { lineStartAt } from '../../src/engine/syntax/style.js';

export interface OldNode {
  start: number;
  end: number;
  /** Undefined unless the version is plain. Empty for an entry that leaves a list. */
  raised: string | undefined;
}

/** The last release of Node 20. */
const TARGET = ['20', '20', '2'];

const NUMBER = String.raw`(?:1\d|[468])(?:\.(?:\d+|x|\*)){0,2}`;
const OLD = String.raw`(?:${NUMBER}|hydrogen|gallium|fermium|erbium)(?![\d.a-z])`;
const PREFIX = String.raw`(?:[v^~]|lts/)?`;
const OLD_VERSION = new RegExp(`^${PREFIX}${OLD}$`, 'i');

/** The variants of the official image that Node 20 has too. Each release was built for only some of Alpine's. */
const ANY_RELEASE = /^(-(alpine|slim|(bookworm|bullseye)(-slim)?))?$/;
const LATEST_RELEASE = /^-(alpine3\.(1[7-9]|2\d)|buster(-slim)?)$/;

const VERSION_KEY = String.raw`[\w-]*node(?:js)?[-_]?(?:versions?|major|tag|ver|v)|node_js|nodejs|node`;

export const isOldNode = (version: string): boolean => OLD_VERSION.test(version);

/** A version of Node 20 that is as exact as this one, and written like it. */
export function raisedVersion(version: string): string {
  let part = 0;
  return /\d/.test(version) ? version.replace(/\d+/g, () => TARGET[part++]!) : version.replace(/[a-z]+$/i, 'iron');
}

/** `variant` is what follows the version in an image's tag, with any digest. */
const hasImage = (version: string, variant: string): boolean =>
  ANY_RELEASE.test(variant) || (LATEST_RELEASE.test(variant) && !version.includes('.'));

/** With spaces for its comments, so that offsets stay. A very long word is data, on which the patterns would be slow. */
const withoutComments = (text: string): string =>
  text.replace(/(?<=^|[ \t])(?:(?:#|\/\/ ).*|\S{300,})/gm, (comment) => ' '.repeat(comment.length));

/** Each pattern's first group is the version. */
function find(text: string, pattern: string, isPlain: (...groups: string[]) => boolean, flags = 'i'): OldNode[] {
  return [...text.matchAll(new RegExp(pattern, `dgm${flags}`))].map((match) => {
    const [start, end] = match.indices![1]!;
    const groups = match.slice(1).map((group: string | undefined) => group ?? '');
    return { start, end, raised: isPlain(...groups) ? raisedVersion(match[1]!) : undefined };
  });
}

const VARIANT = String.raw`([\w.@:$\{\}-]*)`;
/** `$NAME`, `${NAME}`, `${NAME:-default}`, `$(NAME)`, `${{ matrix.name }}` or `<< parameters.name >>`. */
const VARIABLE = String.raw`(?:\$\{\{ *[\w.]+\.|<< *[\w.]+\.|\$[{(]?)(\w+(?:-\w+)*?)(?::-[^}]*)?(?: *(?:\}\}?|>>|\))|\b(?<!\$\{[\w-]*))`;

/** The variables that stand for a version of Node, each with what follows it in an image's tag. */
function variablesIn(text: string): { name: string; variant: string | undefined }[] {
  const tags = text.matchAll(new RegExp(String.raw`(\S*?)\bnode(?:js)?:${VARIABLE}${VARIANT}`, 'gi'));
  const values = text.matchAll(
    new RegExp(String.raw`(?:\b(?:${VERSION_KEY})['"]?:[ \t]+['"]?|nodejs|setup_)${VARIABLE}`, 'gi'),
  );
  return [
    ...Array.from(tags, ([, registry, name, variant]) => ({
      name: name!,
      variant: isOfficial(registry!) ? variant : undefined,
    })),
    ...Array.from(values, ([, name]) => ({ name: name!, variant: '' })),
  ];
}

const isOfficial = (registry: string): boolean => /(^|['"=]|\blibrary\/|\bdocker\.io\/)$/.test(registry);

function inImages(text: string): OldNode[] {
  // Lambda's image of Node 20 is on another Linux, which has no yum.
  const fitsLambda = (version: string, variant: string): boolean =>
    version === '18' && /^(-(x86_64|arm64))?$/.test(variant) && !/\b(yum|amazon-linux-extras)\b/.test(text);
  return [
    ...find(
      text,
      String.raw`(?<=(?:^|[\s'"=]|:-|\blibrary/|\bdocker\.io/)node:)(${OLD})${VARIANT}`,
      (version, variant) => hasImage(version, variant.replace(/\}$/, '')),
    ),
    ...find(text, String.raw`lambda[/-]nodejs:(${OLD})${VARIANT}`, fitsLambda),
    ...find(text, String.raw`distroless/nodejs(1\d)\b${VARIANT}`, (_, variant) =>
      /^(-debian1[12])?(:[a-z-]+)?$/.test(variant),
    ),
    ...find(text, String.raw`devcontainers/(?:java|type)script-node:(?:\d-)?(1\d)\b${VARIANT}`, hasImage),
    ...find(text, String.raw`/[\w-]*node(?:js)?(?:-debian\d+)?(?::|-)(${OLD})`, () => false),
  ];
}

function inSettings(text: string, keys: string): OldNode[] {
  const variables = variablesIn(text);
  const assigned = String.raw`(?<![\w/.-])(?:${keys})['"]?(?:[ \t]{0,40}=|:-|:[ \t]|:(?=['"])|[ \t])[ \t]{0,40}['"]?`;
  // A download that is checked needs a new digest too.
  const isChecked = /sha(256|512)|checksum/i.test(text.replace(/@sha256:/g, ''));
  const isPlain = (version: string, variant: string): boolean =>
    !isChecked &&
    [...variables, { variant: '' }].every(
      (use) => use.variant !== undefined && hasImage(version, variant + use.variant),
    );
  const named = String.raw`(?<![\w/.-])(?:node|nodejs)[ \t]+\S+`;
  return find(text, String.raw`${assigned}(${PREFIX}${OLD})(-[\w.@:-]*)?`, isPlain).filter(
    // "Node 18" in the name of a step is no setting.
    ({ start, end }) => !new RegExp(`\\S.*${named}$`, 'i').test(text.slice(lineStartAt(text, start), end)),
  );
}

const inRuntimes = (text: string): OldNode[] => [
  // Before Node 18, Lambda supplied another major of the AWS SDK.
  ...find(text, String.raw`runtime\w*['"]?[ \t]*[:=][ \t]*['"]?nodejs(1\d)\b`, (version) => version === '18'),
  ...find(
    text,
    String.raw`(?:nodesource\.com/(?:setup|node)_|\b(?:nvm|fnm) (?:install|use|alias default) v?|(?<![\w-])node@|\bNODE\|)(${OLD})`,
    () => true,
  ),
  ...find(text, String.raw`\bnodejs[-_](1\d)(?:_x)?\b`, () => false),
];

/** A matrix loses its old entries. If it has no other, the last one is raised. */
function inLists(text: string, keys: string): OldNode[] {
  const found: OldNode[] = [];
  const isKey = new RegExp(`^(${keys})$`, 'i');
  for (const document of parseAllDocuments(text, { schema: 'failsafe' }))
    visit(document, {
      Pair(_, { key, value }) {
        if (!isScalar(key) || !isKey.test(String(key.value)) || !isSeq(value)) return;
        const items = value.items.filter((item): item is Scalar<string> => isScalar(item));
        const old = items.filter((item) => isOldNode(item.value.replace(/-.*/, '')));
        const last = items.findLast((item) => !old.includes(item)) ?? old.at(-1);
        for (const item of old) {
          const [start, end] = item.range!;
          const index = items.indexOf(item);
          if (!isOldNode(item.value)) found.push({ start, end, raised: undefined });
          else if (item === last)
            found.push({ start, end, raised: text.slice(start, end).replace(item.value, raisedVersion) });
          else if (!value.flow)
            found.push({
              start: lineStartAt(text, start),
              end: text.indexOf('\n', end) + 1 || text.length,
              raised: '',
            });
          else if (index < items.indexOf(last!)) found.push({ start, end: items[index + 1]!.range![0], raised: '' });
          else found.push({ start: items[index - 1]!.range![1], end, raised: '' });
        }
      },
    });
  return found;
}

/**
 * The steps that go by a version which leaves the matrix. One that skips it loses its condition. One that runs only on
 * it goes too, if its name says that it is about that version: any other may be there to run once.
 */
function inConditions(text: string, keys: string, dropped: readonly string[]): OldNode[] {
  const found: OldNode[] = [];
  const test = new RegExp(String.raw`^(?:\$\{\{)? *matrix\.(?:${keys}) *([=!])= *'?([\w.]+)'? *(?:\}\})?$`, 'i');
  const lineEndAt = (offset: number): number => text.indexOf('\n', offset) + 1 || text.length;
  for (const document of parseAllDocuments(text, { schema: 'failsafe' }))
    visit(document, {
      Pair(_, { key, value: steps }) {
        if (!isScalar(key) || key.value !== 'steps' || !isSeq(steps) || steps.flow) return;
        for (const step of steps.items.filter(isMap<Scalar, Scalar>)) {
          const condition = step.items.find((pair) => pair.key.value === 'if');
          const [, operator, version = ''] = test.exec(String(condition?.value?.value)) ?? [];
          if (step.flow || !dropped.includes(version)) continue;
          const namesVersion = new RegExp(`node\\D{0,10}${parseInt(version)}\\b`, 'i').test(String(step.get('name')));
          if (operator === '!') {
            const [start, end] = [condition!.key.range![0], lineEndAt(condition!.value!.range![1])];
            const next = condition === step.items[0] ? step.items[1]?.key.range![0] : undefined;
            found.push({ start: next ? start : lineStartAt(text, start), end: next ?? end, raised: '' });
          } else if (namesVersion && !step.has('id') && steps.items.length > 1) {
            const start = lineStartAt(text, step.range![0]);
            const above = /(^[ \t]*\r?\n)?(^[ \t]*#.*\r?\n)*$(?![^])/m.exec(text.slice(0, start))?.[0] ?? '';
            const end = lineEndAt(text.slice(0, step.items.at(-1)!.value!.range![1]).trimEnd().length);
            found.push({ start: start - above.length, end, raised: '' });
          }
        }
      },
    });
  return found;
}

export function oldNodesIn(file: string, written: string): OldNode[] {
  const text = withoutComments(written);
  if (/^\.(nvmrc|node-version)$/i.test(basename(file)))
    return find(text, String.raw`^[ \t]*(${PREFIX}${OLD})`, () => true);
  const keys = [VERSION_KEY, ...variablesIn(text).map(({ name }) => name)].join('|');
  const lists = /\.ya?ml$/i.test(file) ? inLists(written, keys) : [];
  const dropped = lists.flatMap(({ start, end, raised }) =>
    raised === '' ? (/[\w.]+/.exec(text.slice(start, end)) ?? []) : [],
  );
  // Where another job's matrix keeps its entry as Node 20, the conditions would have to be told apart.
  const conditions = dropped.length > 0 && dropped.length === lists.length ? inConditions(written, keys, dropped) : [];
  const all = [...lists, ...conditions, ...inImages(text), ...inRuntimes(text), ...inSettings(text, keys)];
  const found = all.filter(
    (place, index) => !all.slice(0, index).some(({ start, end }) => start < place.end && place.start < end),
  );
  // A step that runs only on the old version would never run again, and a matrix's other lists go by their entries.
  const isTested = new RegExp(
    String.raw`(?:[=!]=|-eq|-ne|(?:startsWith|contains)\([^,\n]*,)[ \t]*['"]?${OLD}|\bmatrix\.[\w-]+ *[<>]`,
    'i',
  ).test(conditions.reduce((rest, { start, end }) => rest.slice(0, start).padEnd(end) + rest.slice(end), text));
  const isPlain =
    !isTested && !(lists.length > 0 && /\b(in|ex)clude:/.test(text) && found.length > lists.length + conditions.length);
  return found.map((place) => (isPlain ? place : { ...place, raised: undefined })).sort((a, b) => a.start - b.start);
}
