// The commands `batch` and `merge`.
import { isUtf8 } from 'node:buffer';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { runBatch } from '../batch/batch.js';
import { detailOf, headlineOfFleet, headlineOfLanguages, headlineOfProposals } from '../batch/fleet-text.js';
import { listOwner, parseList, type Listing } from '../batch/list.js';
import { mergeBatches } from '../batch/merge.js';
import type { Handled, OwnConfigs } from '../batch/repository.js';
import type { Fleet } from '../batch/results.js';
import { SUMMARY_FILES } from '../batch/store.js';
import type { WorkerSettings } from '../batch/worker-process.js';
import { KEYS, type Config } from '../config/keys.js';
import { overlay } from '../config/merge.js';
import { MigrationError, messageOf } from '../engine/errors.js';
import { withoutByteOrderMark } from '../engine/read.js';
import { Forges, assertCanPropose } from '../forge/forges.js';
import { hostsFromEnvironment } from '../forge/hosts.js';
import { listTransforms } from '../report/manual.js';
import { logSafe } from '../report/text.js';
import { asFlags, configFor } from './config.js';
import type { BatchFlags } from './flags.js';
import { tell } from './output.js';
import { conventionsOf } from './proposal-options.js';
import { inMilliseconds, migrationOptionsOf } from './settings.js';

const MAX_LIST_BYTES = 16 * 1024 * 1024;

/** Each repository's process needs some hundred megabytes. */
const MAX_DEFAULT_CONCURRENCY = 8;

/** How many repositories are listed for each status that needs attention. */
const MAX_SHOWN = 20;

/** Reads the list as a stream, since it may be a pipe. */
async function readList(file: string): Promise<string> {
  const label = file === '-' ? 'on stdin' : file;
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of file === '-' ? process.stdin : fs.createReadStream(file)) {
      if ((size += chunk.length) > MAX_LIST_BYTES) throw new Error('it is larger than 16 MiB');
      chunks.push(chunk);
    }
  } catch (error) {
    throw new MigrationError(`The list ${label} cannot be read (${messageOf(error)}).`);
  }
  const bytes = Buffer.concat(chunks);
  // UTF-16 with no byte-order mark can pass for UTF-8.
  if (!isUtf8(bytes) || bytes.includes(0))
    throw new MigrationError(`The list ${label} is not UTF-8. Save it as UTF-8.`);
  return withoutByteOrderMark(bytes.toString());
}

async function listingOf(list: string | undefined, flags: BatchFlags, forges: Forges): Promise<Listing> {
  const { org, group, forks = false, pr } = flags;
  if ([list, org, group].filter((source) => source !== undefined).length !== 1)
    throw new MigrationError('Give one of these: a list of repositories, --org for GitHub, or --group for GitLab.');
  if (list !== undefined) return parseList(await readList(list), forges.hosts);
  const host = org === undefined ? forges.hosts.gitlab : forges.hosts.github;
  const given = (org ?? group!).trim();
  const owner = given.replace(`${host.baseUrl}/`, '').replace(/^\/+|\/+$/g, '');
  if (!/^\w[\w./-]*$/.test(owner))
    throw new MigrationError(
      `Give the ${org === undefined ? 'path of the group, such as acme/tools, and set GITLAB_URL' : 'name of the organization, and set GITHUB_API_URL'} if it is not on ${host.baseUrl}.`,
    );
  if (pr) assertCanPropose({ host, fullName: owner });
  return listOwner(owner, await forges.clientOf(host), forks);
}

/** The planner would say the same, but once for each repository, and after cloning it. */
function assertKnownTransforms({ only = [], skip = [], transform }: BatchFlags): void {
  const ids = [...listTransforms().map(({ id }) => id), ...(transform ? ['codemod'] : [])];
  const unknown = [...only, ...skip].find((id) => !ids.includes(id));
  if (unknown !== undefined)
    throw new MigrationError(`There is no transform called "${unknown}". \`mcp-migrate list\` names them all.`);
}

function settingsOf(flags: BatchFlags): WorkerSettings {
  assertKnownTransforms(flags);
  const { verify, start, legacy = 'keep' } = flags;
  if (start !== undefined && !verify) throw new MigrationError('--start only works together with --verify.');
  const [timeoutMs, stepTimeoutMs] = [inMilliseconds(flags.serverTimeout), inMilliseconds(flags.stepTimeout)];
  return {
    migration: migrationOptionsOf(flags),
    trial: verify ? { start, legacy, timeoutMs, stepTimeoutMs } : undefined,
    lockfileTimeoutMs: stepTimeoutMs,
  };
}

/** A repository's own config overrides the team's defaults, and the flags override both. */
const ownConfigsFor = (defaults: Config, given: BatchFlags): OwnConfigs => ({
  givenFlags: Object.keys(KEYS).filter((key) => key in given || key.replace(/s$/, '') in given),
  optionsWith(config) {
    const flags = overlay(overlay(defaults, asFlags(config)), given);
    return { settings: settingsOf(flags), conventions: conventionsOf(flags) };
  },
});

function showResult({ result, isReused }: Handled, done: number, total: number): void {
  const position = `[${String(done).padStart(String(total).length)}/${total}]`;
  const detail = isReused ? '(reused)' : [detailOf(result), result.pullRequest?.url].filter(Boolean).join(' ');
  tell(`${position} ${result.status.padEnd('up-to-date'.length)}  ${result.repo}  ${detail}`.trimEnd());
}

/** Returns the exit status. */
function conclude(fleet: Fleet, out: string): number {
  const failures = fleet.repos.filter(({ status }) => status === 'failed');
  const blocked = fleet.repos.filter(({ status }) => status === 'manual');
  const lines = [
    ...failures.slice(0, MAX_SHOWN).map(({ repo, cause }) => `failed  ${repo}  ${cause}`),
    ...blocked.slice(0, MAX_SHOWN).map((result) => {
      const brief = result.outputs.brief ? ` See ${path.join(out, result.outputs.brief)}` : '';
      return `manual  ${result.repo}  ${detailOf(result)}${brief}`;
    }),
    headlineOfFleet(fleet),
    headlineOfLanguages(fleet),
    headlineOfProposals(fleet),
    `See ${path.join(out, SUMMARY_FILES.html)}, or ${SUMMARY_FILES.markdown} and ${SUMMARY_FILES.json} beside it.`,
  ];
  process.stdout.write(lines.map((line) => (line ? `${logSafe(line)}\n` : '')).join(''));
  return failures.length > 0 ? 2 : fleet.totals.manual > 0 ? 1 : 0;
}

export async function batch(list: string | undefined, given: BatchFlags): Promise<number> {
  const defaults = asFlags(configFor([], given)?.values ?? {});
  const flags = overlay(defaults, given);
  const forges = new Forges(hostsFromEnvironment(), tell);
  const { out, shard, base, pr: isProposing = false, maxPrs: maxPullRequests = Infinity } = flags;
  const [settings, conventions] = [settingsOf(flags), conventionsOf(flags)];
  const { entries, notes } = await listingOf(list, flags, forges);
  notes.forEach(tell);
  const fleet = await runBatch(entries, {
    out,
    shard,
    forges,
    conventions,
    settings,
    ownConfigs: given.config === false ? undefined : ownConfigsFor(defaults, given),
    base,
    isProposing,
    maxPullRequests,
    concurrency: flags.concurrency ?? Math.min(os.availableParallelism(), MAX_DEFAULT_CONCURRENCY),
    timeoutMs: inMilliseconds(flags.timeout),
    onResult: showResult,
  });
  return conclude(fleet, out);
}

export const merge = (dirs: readonly string[], out: string): number => conclude(mergeBatches(dirs, out), out);
