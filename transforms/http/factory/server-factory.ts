// An instance serves one client. Over HTTP, the code that built the one instance becomes a factory.
import type { Edit } from '../../../src/engine/edits.js';
import { defineMessages } from '../../../src/engine/messages.js';
import { ts } from '../../../src/engine/syntax/compiler.js';
import { excerpt, fileOf, hasModifier, outermost, unwrap } from '../../../src/engine/syntax/nodes.js';
import { insertAt } from '../../../src/engine/syntax/rewrite.js';
import { styleAt } from '../../../src/engine/syntax/style.js';
import { fixed, manual, review, type Observation } from '../../../src/engine/transform.js';
import { Program, programOf } from '../../../src/mcp/program.js';
import type { Migration } from '../../../src/mcp/settings.js';
import { isPackageEntry, type Holder } from '../../stdio/facts/holder.js';
import { Blocker } from '../../stdio/facts/blocker.js';
import { statementOf } from '../../stdio/facts/start-up.js';
import { startUpCheck } from '../../stdio/lift.js';
import { migratableHostsOf, hostsWithoutCodeBlockersOf } from '../facts/blockers.js';
import { hostsOf } from '../facts/endpoints.js';
import { reconnectionsOf, uncheckedBuildsOf } from './facts/freshness.js';
import { sharedServersOf, type SharedBuild, type SharedServer, type UndeliveredLog } from './facts/shared-build.js';
import { factoryEditsOf } from './server-factory-edits.js';
import { hoist, passServer, splitBuilder } from './server-factory-once.js';
import { linesBefore } from './server-factory-context.js';

const MESSAGES = defineMessages({
  lifted: (receiver: ts.Node, isEager: boolean) =>
    `A factory now builds a server for each client, in place of the shared ${excerpt(receiver)}. Clients still share the state outside that function.${isEager ? ' The factory also runs once at start-up, so an error in it still stops the process.' : ''}`,
  split: (name: string) =>
    `\`${name}\` did more than build the server. It now does that other work once, and returns a factory.`,
  hoisted: (state: ts.Node) =>
    `${excerpt(state)} is now outside the code that builds the server, so that all clients still share it.`,
  passed: (name: string) =>
    `This function now takes \`${name}\` as a parameter instead of importing it, because each client has its own server.`,
  checked: (build: ts.Node) =>
    `${excerpt(build)} now runs for each request. It also runs once at start-up, so an error in it still stops the process.`,
  'never-connected': (read: ts.Node) =>
    `${excerpt(read)} is now always false, because \`createMcpHandler\` gives each request a server of its own. Remove it, or count the open requests in the route.`,
  exported: (name: string) =>
    `The package exports \`${name}\`, but HTTP clients now get servers of their own, so what your users register or send on it reaches no client. If they rely on that, export a way to add to each server that the factory builds.`,
});

/** The instances that remain, and that code outside the project can get at. */
function exportedBy(program: Program, { uses }: SharedBuild): Holder[] {
  const isHandedOut = (node: ts.Node): boolean =>
    ts.isReturnStatement(outermost(node).parent) &&
    isPackageEntry(program, fileOf(node)) &&
    ts.findAncestor(node, (outer) => hasModifier(outer, ts.SyntaxKind.ExportKeyword)) !== undefined;
  return uses.flatMap(({ serverReference, remaining }) =>
    serverReference.kind === 'holder' &&
    ((serverReference.holder.isPublic && !serverReference.holder.owner) || remaining.some(isHandedOut))
      ? serverReference.holder
      : [],
  );
}

/** Whether the package is meant to be imported. `main` does not count, because applications often have it too. */
function isLibrary({ project }: Program, node: ts.Node): boolean {
  const { manifest } = project.packageOf(fileOf(node));
  return !manifest.private && !manifest.bin && ['exports', 'types', 'typings', 'files'].some((key) => key in manifest);
}

function onlyIfConnected(program: Program, { statement, server, isShared }: UndeliveredLog): Edit {
  const member = program.withRole(server, 'mcp-server').length > 0 ? 'isConnected()' : 'transport';
  return insertAt(statement, statement.getStart(), `if (${server.text}${isShared ? '?.' : '.'}${member}) `);
}

function lift(program: Program, { connections, build }: SharedServer): Observation[] {
  const fix = build instanceof Blocker ? [] : factoryEditsOf(program, build);
  const isOutOfReach = fix.some(({ file }) => !program.project.packageOf(file).selected);
  if (build instanceof Blocker || fix.length === 0 || isOutOfReach) return [];
  return [
    fixed(build.uses[0]!.serverReference.node, MESSAGES.lifted(connections[0]!.receiver, build.isEager), [
      ...fix,
      ...build.undeliveredLogs.map((log) => onlyIfConnected(program, log)),
    ]),
    ...build.statusReads.map((read) => manual(read, MESSAGES['never-connected'](read.parent))),
    ...exportedBy(program, build).map(({ source, name }) =>
      (isLibrary(program, source) ? manual : review)(source, MESSAGES.exported(name)),
    ),
  ];
}

function separate(program: Program, shared: SharedServer): Observation[] {
  const { builder, hoisted = [] } = shared.separation() ?? {};
  return [
    ...(builder ? [fixed(builder.fn, MESSAGES.split(builder.fn.name!.text), splitBuilder(program, builder))] : []),
    ...shared.importers.map((importer) =>
      fixed(importer.fn, MESSAGES.passed(importer.name), passServer(program, importer, shared.connections[0]!.servers)),
    ),
    ...hoisted.map((statement) => fixed(statement, MESSAGES.hoisted(statement.declarationList), hoist(statement))),
  ];
}

function addStartUpCheck(receiver: ts.Node): Observation {
  const line = startUpCheck(unwrap(receiver).getText() + styleAt(receiver).semicolon);
  return fixed(receiver, MESSAGES.checked(receiver), [linesBefore(statementOf(receiver), line)]);
}

/** A host that stays on the old protocol may keep its one instance, as long as it connects that once. */
function serversNeedingFactoryOf(program: Program): SharedServer[] {
  return hostsOf(program).flatMap((host) =>
    sharedServersOf(host).filter(
      ({ connections }) =>
        connections.some((connection) => reconnectionsOf(host).includes(connection)) ||
        hostsWithoutCodeBlockersOf(program).includes(host),
    ),
  );
}

export const separateBuild: Migration = {
  id: 'server-factory',
  step: 'separate-build',
  after: ['handshake-handlers'],
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    return serversNeedingFactoryOf(program).flatMap((shared) => separate(program, shared));
  },
};

export const serverFactory: Migration = {
  id: 'server-factory',
  after: ['separate-build'],
  messages: MESSAGES,
  run(project, settings) {
    const program = programOf(project);
    return [
      ...serversNeedingFactoryOf(program).flatMap((shared) => lift(program, shared)),
      ...hostsOf(program)
        .filter((host) => uncheckedBuildsOf(host).length > 0 && migratableHostsOf(program, settings).includes(host))
        .flatMap(uncheckedBuildsOf)
        .map(addStartUpCheck),
    ];
  },
};
