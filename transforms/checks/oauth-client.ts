// What 2026-07-28 asks of an OAuth client, and SDK v2 cannot do by itself.
import type { ts } from 'ts-morph';
import { lacks } from '../../src/analysis/fields.js';
import {
  dropsIssuer,
  handWrittenClientOf,
  providersOf,
  redemptionsWithoutIssOf,
  unboundMachineProvidersOf,
  type Provider,
} from '../../src/mcp/oauth-clients.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { excerpt, fileOf, keyOf, valueUnder } from '../../src/engine/syntax/nodes.js';
import { manual, review, type Observation } from '../../src/engine/transform.js';
import type { Migration } from '../../src/mcp/settings.js';

const LEAK = 'so an MCP server that names another authorization server would have them sent there';
const DEPRECATED = 'Dynamic client registration is deprecated in 2026-07-28, and still works.';

function inProvider(program: Program, provider: Provider): Observation[] {
  const { node, methods } = provider;
  const registers = !provider.lacks('saveClientInformation');
  const dropping = [...methods('saveTokens'), ...methods('saveClientInformation')].filter(dropsIssuer);
  const fixedCredentials = (registers ? [] : methods('clientInformation')).filter(
    (get) => get.parameters.length === 0 && lacks(program, program.flow.slot('returns', get), 'issuer'),
  );
  const found = [
    ...dropping.map((save) =>
      manual(
        save,
        'unbound-credentials',
        `\`${keyOf(save) ?? keyOf(save.parent)}\` keeps the credentials without their \`issuer\`, ${LEAK}. Store the whole object, and give it back whole.`,
      ),
    ),
    ...fixedCredentials.map((get) =>
      manual(
        get,
        'unbound-credentials',
        `\`clientInformation\` gives credentials with no \`issuer\`, ${LEAK}. Add the \`issuer\` that they were registered with.`,
      ),
    ),
  ];
  if (provider.lacks('saveDiscoveryState'))
    found.push(
      review(
        node,
        'discovery-state',
        'This OAuth provider has no `saveDiscoveryState` and `discoveryState`, so the SDK cannot check that a code goes back to the server that issued it, and warns at each sign-in. Keep that state beside the code verifier.',
      ),
    );
  if (registers && provider.lacks('clientMetadataUrl'))
    found.push(
      review(
        methods('saveClientInformation')[0] ?? node,
        'dynamic-registration',
        `${DEPRECATED} Publish the client's metadata at an HTTPS URL, and give that to this provider as \`clientMetadataUrl\`.`,
      ),
    );
  return found;
}

function registration(program: Program, at: ts.Node, metadata: ts.Node | undefined): Observation {
  const later = `${DEPRECATED} In time, use the HTTPS URL of the client's metadata as its id.`;
  return metadata && lacks(program, metadata, 'application_type')
    ? manual(
        at,
        'application-type',
        `This registration has no \`application_type\`, so an OpenID server takes it for \`web\` and can refuse a redirect to localhost. Set it to \`native\` or \`web\`. ${later}`,
      )
    : review(at, 'dynamic-registration', later);
}

export const oauthClient: Migration = {
  id: 'oauth-client',
  after: ['notifications'],
  run(project) {
    const program = programOf(project);
    const { uncheckedRedemptions, registrations } = handWrittenClientOf(program);
    return [
      ...redemptionsWithoutIssOf(program).map((call) =>
        manual(
          call,
          'iss-unchecked',
          `${excerpt(call)} is not given the \`iss\` of the callback, so SDK v2 refuses the code of any authorization server that promises one. Pass \`iss\` along with the code.`,
        ),
      ),
      ...uncheckedRedemptions.map((site) =>
        manual(
          site,
          'iss-unchecked',
          'This redeems a code, and nothing reads the `iss` of the callback, so the code of one authorization server can be sent to another. Compare `iss` with the issuer that the sign-in started with.',
        ),
      ),
      ...providersOf(program).flatMap((provider) => inProvider(program, provider)),
      ...unboundMachineProvidersOf(program).map((call) =>
        manual(call, 'unbound-credentials', `These credentials have no \`expectedIssuer\`, ${LEAK}. Set it.`),
      ),
      ...program
        .callsOfFunction('registerClient')
        .filter((call) => !program.inTest(call))
        .map((call) => registration(program, call, valueUnder(call.arguments[1], 'clientMetadata'))),
      ...registrations.map(({ site, holder }) => registration(program, site, holder)),
    ].filter(({ at }) => !program.graph.usesV1(fileOf(at as ts.Node)));
  },
};
