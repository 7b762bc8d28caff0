// The fleet's overview. Its bars are SVG, as the page's policy allows no inline style.
import { VERSION } from '../engine/own-package.js';
import { markup, page, withCode, type Markup } from '../report/html-page.js';
import { linkOf } from '../report/outcome.js';
import { count } from '../report/text.js';
import {
  FLEET_TITLE,
  MEANINGS,
  WORST_FIRST,
  detailOf,
  headlineOfFleet,
  headlineOfLanguages,
  headlineOfProposals,
  repositories,
  titleOf,
} from './fleet-text.js';
import { STATUSES, type Fleet, type FleetBlocker, type RepoResult } from './results.js';

const bar = (whole: number, label: string, parts: Markup | Markup[]): Markup =>
  markup`<svg viewBox="0 0 ${whole} 1" preserveAspectRatio="none" role="img" aria-label="${label}">${parts}</svg>`;

function chartOf(fleet: Fleet): Markup {
  const { totals, repos } = fleet;
  const parts = STATUSES.map((status, index) => {
    const start = STATUSES.slice(0, index).reduce((sum, earlier) => sum + totals[earlier], 0);
    return markup`<rect class="${status}" x="${start}" width="${totals[status]}" height="1"><title>${totals[status]} ${status}</title></rect>`;
  });
  const legend = STATUSES.map(
    (status) =>
      markup`<label class="${status}"><b>${totals[status]}</b><span><input type="checkbox" name="${status}" checked> ${status}</span><small>${MEANINGS[status]}</small></label>\n`,
  );
  return markup`<section id="state">${bar(Math.max(1, repos.length), headlineOfFleet(fleet), parts)}\n<div id="legend">${legend}</div></section>`;
}

function blockerOf(blocker: FleetBlocker, most: number): Markup {
  const { transform, reason, repos, places, message } = blocker;
  return markup`<li><details><summary><span><b>${withCode(titleOf(blocker))}</b> <small>${transform}/${reason}</small></span>${bar(
    most,
    repositories(repos.length),
    markup`<rect class="manual" width="${repos.length}" height="1"></rect>`,
  )}<span>${repositories(repos.length)}, ${count(places, 'place')}</span></summary>
<p>For example: ${withCode(message)}</p><p>In ${repos.map((repo, index) => markup`${index > 0 && ', '}<code>${repo}</code>`)}</p></details></li>\n`;
}

function rowOf(result: RepoResult): Markup {
  const { repo, status, outputs, pullRequest } = result;
  const targets = {
    brief: outputs.brief,
    report: outputs.html,
    patch: outputs.patch,
    log: outputs.log,
    'pull request': linkOf(pullRequest),
  };
  const links = Object.entries(targets).map(([name, href]) => href && markup`<a href="${href}">${name}</a> `);
  return markup`<tr class="${status}"><th scope="row"><code>${repo}</code></th><td><span class="level">${status}</span></td><td>${withCode(detailOf(result))}</td><td>${links}</td></tr>\n`;
}

export function formatFleetHtml(fleet: Fleet): string {
  const { blockers, repos } = fleet;
  const rows = WORST_FIRST.flatMap((wanted) => repos.filter(({ status }) => status === wanted)).map(rowOf);
  const ranking = blockers.map((blocker) => blockerOf(blocker, blockers[0]!.repos.length));
  return page(
    FLEET_TITLE,
    markup`<header><h1>${FLEET_TITLE}</h1><p>${headlineOfFleet(fleet)} ${headlineOfLanguages(fleet)} ${headlineOfProposals(fleet)}</p></header>
<main>
${chartOf(fleet)}
${blockers.length > 0 && markup`<section><h2>Most common blockers</h2><ol id="blockers">${ranking}</ol></section>`}
<section><h2>Repositories <small>The worst first. The boxes above filter them.</small></h2>
<table><thead><tr><th>Repository</th><th>Status</th><th>Details</th><th>Links</th></tr></thead><tbody>
${rows}</tbody></table></section>
</main>
<footer>Written by mcp-migrate ${VERSION}. <code>mcp-migrate explain &lt;id&gt;</code> describes each transform.</footer>`,
    { style: 'fleet.css' },
  );
}
