// The finding for an export that SDK v2 does not have.
import type { ts } from 'ts-morph';
import { modulesNamedIn } from '../../src/analysis/named-modules.js';
import { fileOf } from '../../src/engine/syntax/nodes.js';
import { manual, type Observation } from '../../src/engine/transform.js';
import { MESSAGES } from './imports-messages.js';

export function removedExport(at: ts.Node, module: string, name: string | undefined): Observation {
  return {
    ...manual(at, MESSAGES.removed(module, name)),
    // An event store goes with the sessions that used it.
    stillApplies: ({ texts }) => modulesNamedIn(texts.get(fileOf(at))!).includes(module),
  };
}
