// What 2026-07-28 asks of an OAuth client, and SDK v2 cannot do by itself.
import type { ts } from 'ts-morph';
import { lacks } from '../../src/analysis/fields.js';
import {
  dropsIssuer,
  handWrittenClientOf,
  oauthProvidersOf,
  redemptionsWithoutIssOf,
  unboundMachineProvidersOf,
  type Provider,
} from '../../src/mcp/oauth-clients.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { fileOf, keyOf, valueUnder } from '../../src/engine/syntax/nodes.js';
import { manual, review, type Observation } from '../../src/engine/transform.js';
import type { Migration } from '../../src/mcp/settings.js';
import { MESSAGES } from './oauth-client-messages.js';

function inProvider(program: Program, provider: Provider): Observation[] {
  const { node, methods } = provider;
  const registers = !provider.lacks('saveClientInformation');
  const dropping = [...methods('saveTokens'), ...methods('saveClientInformation')].filter(dropsIssuer);
  const fixedCredentials = (registers ? [] : methods('clientInformation')).filter(
    (get) => get.parameters.length === 0 && lacks(program, program.flow.slot('returns', get), 'issuer'),
  );
  const found = [
    ...dropping.map((save) => manual(save, MESSAGES['unbound-credentials'](keyOf(save) ?? keyOf(save.parent)))),
    ...fixedCredentials.map((get) => manual(get, MESSAGES['no-issuer']())),
  ];
  if (provider.lacks('saveDiscoveryState')) found.push(review(node, MESSAGES['discovery-state']()));
  if (registers && provider.lacks('clientMetadataUrl'))
    found.push(
      review(methods('saveClientInformation')[0] ?? node, MESSAGES['dynamic-registration']({ hasProvider: true })),
    );
  return found;
}

function registration(program: Program, at: ts.Node, metadata: ts.Node | undefined): Observation {
  return metadata && lacks(program, metadata, 'application_type')
    ? manual(at, MESSAGES['application-type']())
    : review(at, MESSAGES['dynamic-registration']({ hasProvider: false }));
}

export const oauthClient: Migration = {
  id: 'oauth-client',
  after: ['notifications'],
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    const { uncheckedRedemptions, registrations } = handWrittenClientOf(program);
    return [
      ...redemptionsWithoutIssOf(program).map((call) => manual(call, MESSAGES['iss-unchecked'](call))),
      ...uncheckedRedemptions.map((site) => manual(site, MESSAGES['iss-unread']())),
      ...oauthProvidersOf(program).flatMap((provider) => inProvider(program, provider)),
      ...unboundMachineProvidersOf(program).map((call) => manual(call, MESSAGES['no-expected-issuer']())),
      ...program
        .callsOfFunction('registerClient')
        .filter((call) => !program.inTest(call))
        .map((call) => registration(program, call, valueUnder(call.arguments[1], 'clientMetadata'))),
      ...registrations.map(({ site, holder }) => registration(program, site, holder)),
    ].filter(({ at }) => !program.graph.usesV1(fileOf(at as ts.Node)));
  },
};
