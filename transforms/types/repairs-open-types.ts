// Until 1.22, each object of SDK v1 had an index signature of `unknown`. These casts give that back where code leans on it.
import semver from 'semver';
import { versionOrRangeOf } from '../../src/analysis/versions.js';
import type { Message } from '../../src/engine/messages.js';
import type { Project } from '../../src/engine/project.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { keyOf } from '../../src/engine/syntax/nodes.js';
import { replaceRange } from '../../src/engine/syntax/rewrite.js';
import type { Fix } from '../../src/engine/transform.js';
import { SCOPE, V1 } from '../../src/mcp/sdk/routes.js';
import { membersOf } from '../sdk/facts/assignability.js';
import { cast, plainType } from '../sdk/result-edits.js';
import { castRepair, continuesChain, isOfSdk, type CastSite } from './cast-site.js';
import { MESSAGES } from './messages.js';
import type { Repair } from './repairs.js';

const hadOpenTypes = (project: Project, file: string): boolean =>
  semver.intersects(versionOrRangeOf(project, project.packageOf(file), V1) ?? '*', '<1.22.0');

/** The value that an access, or a pattern with one name, reads from. */
function receiverOf(read: ts.Node): ts.Expression | undefined {
  if (ts.isPropertyAccessExpression(read)) return continuesChain(read) ? undefined : read.expression;
  const isAlone = ts.isBindingElement(read) && read.parent.elements.length === 1;
  return isAlone && ts.isVariableDeclaration(read.parent.parent) ? read.parent.parent.initializer : undefined;
}

function unionMember(site: CastSite): [Message, Fix] | undefined {
  const { checker } = site;
  const read = site.node.parent;
  const [receiver, key] = [receiverOf(read), keyOf(read)];
  if (!receiver || key === undefined) return undefined;
  const kinds = membersOf(checker.getNonNullableType(checker.getTypeAtLocation(receiver)));
  const lacking = kinds.filter((kind) => !kind.getProperty(key));
  if (lacking.length === kinds.length || !lacking.every(isOfSdk)) return undefined;
  const isOptional = ts.isOptionalChain(read);
  // A cast to `string` around the read moves inside.
  const outer = ts.isAsExpression(read.parent) && !isOptional ? site.editable(read.parent) : undefined;
  const isText = outer?.type.kind === ts.SyntaxKind.StringKeyword;
  const type = `{ ${key}: ${isText ? 'string' : 'unknown'} }${isOptional ? ' | undefined' : ''}`;
  const removal = isText ? [replaceRange(outer, outer.expression.end, outer.end, '')] : [];
  return [MESSAGES['union-member'](key), [...cast(site.editable(receiver), plainType(type)), ...removal]];
}

const OPEN_TYPES = [
  'ClientCapabilities',
  'ServerCapabilities',
  'Tool',
  'ToolAnnotations',
  'Prompt',
  'PromptArgument',
  'PromptMessage',
  'Resource',
  'ResourceTemplateType',
  'TextContent',
  'ImageContent',
  'AudioContent',
  'ResourceLink',
  'EmbeddedResource',
  'TextResourceContents',
  'BlobResourceContents',
  'Implementation',
  'Root',
].map((name) => ({ name }));

/** A nested object may have no name of its own, and then the cast of one around it covers it. */
function extraMember(site: CastSite): [Message, Fix] | undefined {
  for (let literal = site.node.parent.parent; ts.isObjectLiteralExpression(literal); literal = literal.parent.parent) {
    const wanted = site.wantedOf(literal, OPEN_TYPES);
    if (wanted) return [MESSAGES['extra-member'](wanted.written.text), cast(site.editable(literal), wanted.written)];
  }
  return undefined;
}

export const OPEN_TYPE_REPAIRS: readonly Repair[] = [
  castRepair([2339], (project, file, text) => /\bcontents?\b/.test(text) && hadOpenTypes(project, file), unionMember),
  castRepair([2353, 2561], (project, file, text) => text.includes(SCOPE) && hadOpenTypes(project, file), extraMember),
];
