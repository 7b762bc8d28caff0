import { VERSION } from '../engine/own-package.js';
import { asJson } from '../report/text.js';
import { formatFleetHtml } from './fleet-html.js';
import { formatFleetMarkdown } from './fleet-markdown.js';
import type { Shard } from './list.js';
import { fleetOf, type Fleet, type RepoResult } from './results.js';
import { SUMMARY_FILES, type Store } from './store.js';

/** The JSON comes last, as the sign that the run is complete. */
export function writeSummary(store: Store, results: readonly RepoResult[], shard?: Shard): Fleet {
  const fleet = fleetOf(results);
  store.write(SUMMARY_FILES.markdown, formatFleetMarkdown(fleet));
  store.write(SUMMARY_FILES.html, formatFleetHtml(fleet));
  store.write(SUMMARY_FILES.json, asJson({ schemaVersion: 1, toolVersion: VERSION, shard, ...fleet }));
  return fleet;
}
