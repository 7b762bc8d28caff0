// A server that only checks tokens needs nothing of the deprecated `server-legacy` package.
import { loadsOf } from '../../src/analysis/loads.js';
import { moduleGraphOf } from '../../src/mcp/module-graph.js';
import { SCOPE, SERVER } from '../../src/mcp/sdk/routes.js';
import { groupBy } from '../../src/engine/collections.js';
import { defineMessages } from '../../src/engine/messages.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { importedName, namedImportsOf, requestImport, type ImportedMember } from '../../src/engine/syntax/imports.js';
import { contains, fileOf, invocationOf } from '../../src/engine/syntax/nodes.js';
import { insertAt, removeStatement, replace } from '../../src/engine/syntax/rewrite.js';
import { bindingOf } from '../../src/engine/syntax/scopes.js';
import { fixed, review, type Fix, type Observation } from '../../src/engine/transform.js';
import type { Migration } from '../../src/mcp/settings.js';

const LEGACY_AUTH = `${SCOPE}/server-legacy/auth`;

const MESSAGES = defineMessages({
  moved:
    'The bearer middleware now comes from `@modelcontextprotocol/express`, and the token verifier throws `OAuthError`.',
  'legacy-package': `SDK v2 has this only in the deprecated \`${LEGACY_AUTH}\`, where it works as before. The bearer middleware also comes from there, because the two share their error classes.`,
});

const IN_ADAPTER = new Set([
  'requireBearerAuth',
  'mcpAuthMetadataRouter',
  'getOAuthProtectedResourceMetadataUrl',
  'OAuthTokenVerifier',
  'BearerAuthMiddlewareOptions',
  'AuthMetadataOptions',
]);

/** The errors that a verifier throws, each with its member of `OAuthErrorCode`. */
const CODE_OF_ERROR = new Map([
  ['InvalidTokenError', 'InvalidToken'],
  ['InsufficientScopeError', 'InsufficientScope'],
  ['InvalidRequestError', 'InvalidRequest'],
  ['AccessDeniedError', 'AccessDenied'],
  ['ServerError', 'ServerError'],
]);

function move(member: ImportedMember): Fix | undefined {
  const [name = '', local] = [importedName(member), member.name.getText()];
  if (IN_ADAPTER.has(name))
    return [
      {
        file: fileOf(member),
        module: `${SCOPE}/express`,
        name,
        local,
        typeOnly: ts.isTypeOnlyImportDeclaration(member),
      },
    ];
  const uses = bindingOf(member.name)?.references.map(invocationOf) ?? [];
  if (!CODE_OF_ERROR.has(name) || !uses.every((use) => use && ts.isNewExpression(use) && use.arguments?.length))
    return undefined;
  const [error, codes] = [requestImport(member, SERVER, 'OAuthError'), requestImport(member, SERVER, 'OAuthErrorCode')];
  return uses.flatMap((use) => [
    error,
    codes,
    replace(use!.expression, error.local),
    insertAt(use!, use!.arguments![0]!.getStart(), `${codes.local}.${CODE_OF_ERROR.get(name)}, `),
  ]);
}

/** The middleware knows its errors by their class, so all of a package moves, or none of it. */
function migrate(loads: readonly ts.Node[]): Observation[] {
  const lists = loads.map((node) =>
    namedImportsOf(node.getSourceFile()).find(({ statement }) => contains(statement, node)),
  );
  const members = lists.flatMap((list): readonly ImportedMember[] => list?.braces.elements ?? []);
  if (!members.some((member) => IN_ADAPTER.has(importedName(member) ?? ''))) return [];
  const staying = loads.find((_, index) => !lists[index]) ?? members.find((member) => !move(member));
  if (staying) return [review(staying, MESSAGES['legacy-package']())];
  return [
    fixed(loads[0]!, MESSAGES.moved(), [
      ...lists.map((list) => removeStatement(list!.statement)),
      ...members.flatMap((member) => move(member)!),
    ]),
  ];
}

export const auth: Migration = {
  id: 'auth',
  after: ['handshake-handlers'],
  messages: MESSAGES,
  run(project: Project) {
    const loads = moduleGraphOf(project)
      .sources.flatMap(loadsOf)
      .filter(({ module }) => module === LEGACY_AUTH)
      .map(({ node }) => node);
    return [...groupBy(loads, (node) => project.packageOf(fileOf(node)).installRoot).values()].flatMap(migrate);
  },
};
