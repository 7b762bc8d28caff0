// Which changes are published by now, in a project that an earlier run migrated.
import { constantTextOf } from '../../../../src/analysis/sources.js';
import type { ts } from '../../../../src/engine/syntax/compiler.js';
import { descendants, fileOf, keyOf, methodCall, valueUnder } from '../../../../src/engine/syntax/nodes.js';
import { isUseOfBinding } from '../../../../src/engine/syntax/scopes.js';
import { contextOwnerOf } from '../../../../src/mcp/context-passing/signatures.js';
import type { Program } from '../../../../src/mcp/program.js';
import { callPathsOf } from '../../../../src/mcp/call-paths.js';
import type { ChangeRoutes } from './change-routes.js';

interface Publish {
  call: ts.Node;
  /** Undefined if it may be any. */
  kind: string | undefined;
}

const namesBus = (program: Program, code: ts.Node): boolean =>
  descendants(code).some(
    (node) => isUseOfBinding(node) && /^(changeBus|changesOf)$/.test(program.sdkNameOf(node) ?? ''),
  );

/** Whether an earlier run gave the handler its bus. A bus of the owner's is taken to carry every change. */
export const hasHelperBus = ({ host: { program, plans } }: ChangeRoutes): boolean =>
  plans.some(({ entry }) => entry.call.arguments.slice(1).some((options) => namesBus(program, options)));

/** The calls of a bus's `publish`, and of the functions of a handler's `notify`. */
const publishesOf = ({ host: { program, near } }: ChangeRoutes): Publish[] =>
  program.invocations.flatMap((call): Publish[] => {
    const method = methodCall(call);
    if (!method || !program.inGroupOf(near, call) || program.inTest(call)) return [];
    if (keyOf(method.receiver) === 'notify') {
      const list = /^(tools|prompts|resources)Changed$/.exec(method.name)?.[1];
      return [{ call, kind: list ? `${list}_list_changed` : 'resource_updated' }];
    }
    const kind = method.name === 'publish' ? valueUnder(method.call.arguments[0], 'kind') : undefined;
    return kind || (method.name === 'publish' && namesBus(program, method.receiver))
      ? [{ call, kind: constantTextOf(program, kind) }]
      : [];
  });

/**
 * Those of `sends` that still have no publish. One counts if no other change accounts for it, and it is on the way to
 * the send, or on the way to none of them.
 */
export function unpublishedAmong(found: ChangeRoutes, sends: readonly ts.Node[]): ts.Node[] {
  const { program } = found.host;
  const all = publishesOf(found);
  const fits = ({ kind }: Publish, wanted: string | undefined): boolean => !kind || !wanted || kind === wanted;
  const nearest = (anchor: ts.Node, kind: string | undefined): Publish | undefined => {
    const distance = ({ call }: Publish): number => Math.max(call.pos - anchor.end, anchor.pos - call.end);
    return all
      .filter((publish) => fileOf(publish.call) === fileOf(anchor) && fits(publish, kind))
      .sort((a, b) => distance(a) - distance(b))[0];
  };
  const taken = found.routes.flatMap(({ change, places }) => places.map(({ anchor }) => nearest(anchor, change.kind)));
  const spare = all.filter((publish) => !taken.includes(publish));
  const isOnWay = ({ call }: Publish, send: ts.Node): boolean =>
    [...callPathsOf(program)(send).steps].some((step) => contextOwnerOf(step) === contextOwnerOf(call));
  return sends.filter((send) => {
    const kind = found.routes.find(({ change }) => change.call === send)?.change.kind;
    return !spare.some(
      (publish) => fits(publish, kind) && (isOnWay(publish, send) || !sends.some((other) => isOnWay(publish, other))),
    );
  });
}
