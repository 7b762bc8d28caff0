// What `oauth-client` reports.
import type { ts } from 'ts-morph';
import { defineMessages } from '../../src/engine/messages.js';
import { excerpt } from '../../src/engine/syntax/nodes.js';

const LEAK = 'so an MCP server that names another authorization server could make the client send them there';
const DEPRECATED = 'Protocol 2026-07-28 deprecates dynamic client registration, which still works.';
const USE_URL = "Plan to use the HTTPS URL of the client's metadata as its id instead.";

export const MESSAGES = defineMessages({
  'iss-unchecked': (call: ts.Node) =>
    `${excerpt(call)} does not get the callback's \`iss\`, so SDK v2 refuses the code from any authorization server that promises one. Pass \`iss\` along with the code, as \`finishAuth(url.searchParams)\` does.`,
  'iss-unread':
    "This redeems an authorization code without reading the callback's `iss`, so one authorization server's code could be sent to another. Compare `iss` with the issuer that the sign-in started with.",
  'unbound-credentials': (method: string | undefined) =>
    `\`${method}\` stores the credentials without their \`issuer\`, ${LEAK}. Store the whole object, and return it unchanged.`,
  'no-issuer': `\`clientInformation\` returns credentials with no \`issuer\`, ${LEAK}. Add the \`issuer\` that you registered them with.`,
  'no-expected-issuer': `These credentials have no \`expectedIssuer\`, ${LEAK}. Set it to the issuer that you registered them with.`,
  'application-type': `This registration has no \`application_type\`, so an OpenID server assumes \`web\` and may refuse a redirect to localhost. Set it to \`native\` or \`web\`. ${DEPRECATED} ${USE_URL}`,
  'dynamic-registration': ({ hasProvider }: { hasProvider: boolean }) =>
    hasProvider
      ? `${DEPRECATED} Publish the client's metadata at an HTTPS URL, and give that URL to this provider as \`clientMetadataUrl\`.`
      : `${DEPRECATED} ${USE_URL}`,
  'discovery-state':
    'This OAuth provider has no `saveDiscoveryState` and `discoveryState`, so the SDK cannot check that a code goes back to the server that issued it, and warns at each sign-in. Add both methods, and store that state beside the code verifier.',
});
