// An instance serves one client. Over HTTP, the code that built the one instance becomes a factory.
import { defineMessages } from '../../src/engine/messages.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { excerpt, fileOf, hasModifier, outermost } from '../../src/engine/syntax/nodes.js';
import { fixed, review, type Observation } from '../../src/engine/transform.js';
import { Program, programOf } from '../../src/mcp/program.js';
import type { Migration } from '../../src/mcp/settings.js';
import { isPackageEntry, type Holder } from '../stdio/facts/holder.js';
import { Obstacle } from '../stdio/facts/obstacle.js';
import { hopefulHostsOf } from './facts/barriers.js';
import { hostsOf } from './facts/endpoints.js';
import { reconnectionsOf } from './facts/freshness.js';
import { sharingsOf, type SharedBuild, type Sharing } from './facts/shared-build.js';
import { factoryEditsOf } from './server-factory-edits.js';

const MESSAGES = defineMessages({
  lifted: (receiver: ts.Node, isEager: boolean) =>
    `Each client gets a server of its own, in place of the one ${excerpt(receiver)}. State outside the build is still shared.${isEager ? ' Start-up still builds one, and so fails if the build does.' : ''}`,
  exported: (name: string) =>
    `The package hands out \`${name}\`, which no longer serves HTTP clients. Check that none of its users registers on it, sends through it or closes it.`,
});

/** The instances that remain, and that code outside the project can get at. */
function exportedBy(program: Program, { uses }: SharedBuild): Holder[] {
  const isHandedOut = (node: ts.Node): boolean =>
    ts.isReturnStatement(outermost(node).parent) &&
    isPackageEntry(program, fileOf(node)) &&
    ts.findAncestor(node, (outer) => hasModifier(outer, ts.SyntaxKind.ExportKeyword)) !== undefined;
  return uses.flatMap(({ station, remaining }) =>
    station.kind === 'holder' && ((station.holder.isPublic && !station.holder.owner) || remaining.some(isHandedOut))
      ? station.holder
      : [],
  );
}

function lift(program: Program, { connections, build }: Sharing): Observation[] {
  const fix = build instanceof Obstacle ? [] : factoryEditsOf(program, build);
  const isOutOfReach = fix.some(({ file }) => !program.project.packageOf(file).selected);
  if (build instanceof Obstacle || fix.length === 0 || isOutOfReach) return [];
  return [
    fixed(build.uses[0]!.station.node, MESSAGES.lifted(connections[0]!.receiver, build.isEager), fix),
    ...exportedBy(program, build).map(({ source, name }) => review(source, MESSAGES.exported(name))),
  ];
}

export const serverFactory: Migration = {
  id: 'server-factory',
  after: ['handshake-handlers'],
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    return hostsOf(program).flatMap((host) => {
      const isNeeded = ({ connections }: Sharing): boolean =>
        connections.some((connection) => reconnectionsOf(host).includes(connection)) ||
        hopefulHostsOf(program).includes(host);
      return sharingsOf(host)
        .filter(isNeeded)
        .flatMap((sharing) => lift(program, sharing));
    });
  },
};
