// An entry that is made before there is a session would stay for ever after a new client's request.
import type { ts } from 'ts-morph';
import { appendMembers, endWithComments, removeStatement } from '../../../src/engine/syntax/rewrite.js';
import { styleAt } from '../../../src/engine/syntax/style.js';
import { fixed, manual, type Observation } from '../../../src/engine/transform.js';
import type { Host } from '../facts/endpoints.js';
import { earlyEntriesOf } from './facts/early-entries.js';
import { MESSAGES } from './http-host-messages.js';

export function growingStores(host: Host, isSkipped: (site: ts.Node) => boolean): Observation[] {
  const entries = earlyEntriesOf(host).filter(({ site }) => !isSkipped(site));
  return entries.map(({ site, options }) => {
    const statement = site.parent;
    const isOneBareLine =
      statement.getFullText().trim() === statement.getText() &&
      endWithComments(statement) === statement.end &&
      !site.getText().includes('\n');
    if (!options || !isOneBareLine || entries.length > 1)
      return { ...manual(site, MESSAGES['store-grows'](site)), fix: [] };
    const hook = `onsessioninitialized: () => {\n${styleAt(site).indent}${statement.getText()}\n}`;
    return fixed(site, MESSAGES['stored-later'](site), [
      ...appendMembers(options, options.properties, [hook]),
      removeStatement(statement),
    ]);
  });
}
