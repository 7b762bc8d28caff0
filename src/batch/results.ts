// What a batch finds out about each repository. schemas/summary.schema.json describes it.
import { groupBy } from '../engine/collections.js';
import { byCodeUnit, type Blocked, type Level, type Plan, type Verdict } from '../engine/plan.js';
import type { Proposal } from '../report/proposal.js';
import type { OtherServer } from './other-languages.js';

export type Status = Verdict | 'failed';

/** From what is done to what needs the most attention. */
export const STATUSES: readonly Status[] = ['no-server', 'up-to-date', 'ready', 'review', 'manual', 'failed'];

/** A kind of manual work. */
export interface Blocker {
  transform: string;
  reason: string;
  places: number;
  /** The message of its first finding. */
  message: string;
  /** Its first place. Release 0.1 stored none. */
  place?: { file: string; line: number };
  /** Set if it keeps a whole server on SDK v1 or on the old protocol. Release 0.1 stored none. */
  blocks?: Blocked;
  /** Set if it comes up only once the others are fixed. */
  forecast?: true;
}

export interface Assessment {
  status: Verdict;
  /** How many files would change. */
  files: number;
  findings: Record<Level, number>;
  blockers: Blocker[];
  /** Absent if there are none. */
  otherServers?: OtherServer[];
}

export interface RepoResult extends Partial<Omit<Assessment, 'status'>> {
  repo: string;
  status: Status;
  cause?: string;
  commit?: string;
  pullRequest?: Proposal;
  /** Paths from the folder of the summary. */
  outputs: Partial<Record<OutputKind, string>>;
}

export const OUTPUT_FILES = {
  patch: 'migration.patch',
  json: 'report.json',
  markdown: 'report.md',
  html: 'report.html',
  log: 'output.log',
  brief: 'brief.md',
} as const;

export type OutputKind = keyof typeof OUTPUT_FILES;

const kindOf = ({ transform, reason }: Pick<Blocker, 'transform' | 'reason'>): string => `${transform} ${reason}`;

export function assess({ verdict, files, findings }: Plan, otherServers: OtherServer[]): Assessment {
  const byLevel = groupBy(findings, ({ level }) => level);
  const countOf = (level: Level): number => byLevel.get(level)?.length ?? 0;
  return {
    status: verdict,
    files: files.length,
    findings: { manual: countOf('manual'), review: countOf('review'), fixed: countOf('fixed') },
    blockers: [...groupBy(byLevel.get('manual') ?? [], kindOf).values()].map((alike) => {
      const { transform, reason, message, file, line, isForecast } = alike[0]!;
      const forecast = isForecast && { forecast: isForecast };
      const blocks = alike.find((finding) => finding.blocks)?.blocks;
      return {
        transform,
        reason,
        places: alike.length,
        message,
        place: { file, line },
        ...forecast,
        ...(blocks && { blocks }),
      };
    }),
    ...(otherServers.length > 0 && { otherServers }),
  };
}

export interface FleetBlocker extends Omit<Blocker, 'place' | 'blocks' | 'forecast'> {
  repos: string[];
}

export interface Fleet {
  totals: Record<Status, number>;
  /** The blockers that affect the most repositories come first. */
  blockers: FleetBlocker[];
  repos: readonly RepoResult[];
}

export function fleetOf(repos: readonly RepoResult[]): Fleet {
  const byStatus = groupBy(repos, ({ status }) => status);
  const totals = Object.fromEntries(STATUSES.map((status) => [status, byStatus.get(status)?.length ?? 0]));
  const met = repos.flatMap(({ repo, blockers = [] }) => blockers.map((blocker) => ({ blocker, repo })));
  const blockers = [...groupBy(met, ({ blocker }) => kindOf(blocker)).values()]
    .map((alike) => {
      const { transform, reason, message } = alike[0]!.blocker;
      const places = alike.reduce((sum, { blocker }) => sum + blocker.places, 0);
      return { transform, reason, places, message, repos: alike.map(({ repo }) => repo) };
    })
    .sort((a, b) => b.repos.length - a.repos.length || b.places - a.places || byCodeUnit(kindOf(a), kindOf(b)));
  return { totals: totals as Fleet['totals'], blockers, repos };
}
