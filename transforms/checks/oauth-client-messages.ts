// What `oauth-client` reports.
import type { ts } from 'ts-morph';
import { defineMessages } from '../../src/engine/messages.js';
import { excerpt } from '../../src/engine/syntax/nodes.js';

const LEAK = 'so an MCP server that names another authorization server could have the client send them there';
const DEPRECATED = 'Dynamic client registration is deprecated in 2026-07-28, and still works.';
const USE_URL = "In time, use the HTTPS URL of the client's metadata as its id.";

export const MESSAGES = defineMessages({
  'iss-unchecked': (call: ts.Node) =>
    `${excerpt(call)} does not get the \`iss\` of the callback, so SDK v2 refuses the code of any authorization server that promises one. Pass \`iss\` along with the code.`,
  'iss-unread':
    'This redeems a code, and nothing reads the `iss` of the callback, so the code of one authorization server can be sent to another. Compare `iss` with the issuer that the sign-in started with.',
  'unbound-credentials': (method: string | undefined) =>
    `\`${method}\` keeps the credentials without their \`issuer\`, ${LEAK}. Store the whole object, and give it back whole.`,
  'no-issuer': `\`clientInformation\` gives credentials with no \`issuer\`, ${LEAK}. Add the \`issuer\` that they were registered with.`,
  'no-expected-issuer': `These credentials have no \`expectedIssuer\`, ${LEAK}. Set it.`,
  'application-type': `This registration has no \`application_type\`, so an OpenID server takes it for \`web\` and can refuse a redirect to localhost. Set it to \`native\` or \`web\`. ${DEPRECATED} ${USE_URL}`,
  'dynamic-registration': ({ hasProvider }: { hasProvider: boolean }) =>
    hasProvider
      ? `${DEPRECATED} Publish the client's metadata at an HTTPS URL, and give that to this provider as \`clientMetadataUrl\`.`
      : `${DEPRECATED} ${USE_URL}`,
  'discovery-state':
    'This OAuth provider has no `saveDiscoveryState` and `discoveryState`, so the SDK cannot check that a code goes back to the server that issued it, and warns at each sign-in. Keep that state beside the code verifier.',
});
