// An authorization server should name itself, as `iss`, when it sends a client its code.
import {
  FLAG,
  authorizationServersOf,
  codeResponsesOf,
  getsIssFromSdk,
  type AuthorizationServer,
  type Provider,
} from './facts/oauth-servers.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import { defineMessages } from '../../src/engine/messages.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { fileOf, inTypeScript } from '../../src/engine/syntax/nodes.js';
import { appendMembers, insertAt } from '../../src/engine/syntax/rewrite.js';
import { indentOf, styleAt } from '../../src/engine/syntax/style.js';
import { manual, review, type Observation } from '../../src/engine/transform.js';
import type { Migration } from '../../src/mcp/settings.js';

const OMITS = 'This sends a client its authorization code without `iss`';
const ADD = 'Add `iss`, spelled exactly like `issuer` in the metadata';
const OPT_OUT = 'set `authorizationResponseIssParameterSupported = false` on the provider';

const MESSAGES = defineMessages({
  'iss-withdrawn': `SDK v2 promises clients an \`iss\` with each authorization code, and some redirects of this provider have none. \`${FLAG}\` is now false, so sign-in works as before. When you can, add \`iss\` and remove the flag.`,
  'iss-promised': (by: 'sdk' | 'own') =>
    by === 'sdk'
      ? `${OMITS}. The metadata of SDK v2 promises one, so clients will refuse the code. ${ADD}, or ${OPT_OUT}.`
      : `${OMITS}. Your metadata promises one, so clients will refuse the code. ${ADD}.`,
  'iss-unseen': `SDK v2 promises clients an \`iss\` with each authorization code, but can add it only when \`authorize\` redirects straight to the client. If another server sends the code, clients will refuse it. In that case, ${OPT_OUT}.`,
  'iss-missing': `${OMITS}, so the client cannot detect a mix-up of authorization servers. ${ADD}, and set \`authorization_response_iss_parameter_supported\` there.`,
});

function check(program: Program, server: AuthorizationServer): Observation[] {
  const responses = codeResponsesOf(program, server.node);
  if (server.promise === 'sdk' && responses.length === 0) return [manual(server.node, MESSAGES['iss-unseen']())];
  return responses
    .filter(({ node, hasIss }) => !hasIss && !getsIssFromSdk(program, server, node))
    .map(({ node }) =>
      server.promise ? manual(node, MESSAGES['iss-promised'](server.promise)) : review(node, MESSAGES['iss-missing']()),
    );
}

/** SDK v1 promised nothing, and a provider can keep it that way. */
function optOutOfIss(provider: Provider): Observation {
  if (ts.isObjectLiteralExpression(provider))
    return review(
      provider,
      MESSAGES['iss-withdrawn'](),
      appendMembers(provider, provider.properties, [`${FLAG}: false`]),
    );
  const { members } = provider;
  const { indent, semicolon } = styleAt(provider);
  const field = `${inTypeScript(provider) ? 'readonly ' : ''}${FLAG} = false${semicolon}`;
  const top = ts.getTrailingCommentRanges(provider.getSourceFile().text, members.pos)?.at(-1)?.end ?? members.pos;
  return review(provider.name ?? provider, MESSAGES['iss-withdrawn'](), [
    insertAt(provider, top, `\n${indentOf(provider)}${indent}${field}\n`),
  ]);
}

function migrate(program: Program, server: AuthorizationServer): Observation[] {
  const problems = check(program, server);
  const wasOnV1 = program.project.original.get(fileOf(server.node))?.includes('/sdk/');
  return problems.length > 0 && server.providers.length > 0 && wasOnV1 ? server.providers.map(optOutOfIss) : problems;
}

export const oauthServer: Migration = {
  id: 'oauth-server',
  after: ['notifications'],
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    return authorizationServersOf(program)
      .filter(({ node }) => !program.graph.usesV1(fileOf(node)))
      .flatMap((server) => migrate(program, server));
  },
};
