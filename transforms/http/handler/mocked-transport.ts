// A test that mocks the transport keeps to the old clients' path, and its requests need not be real ones.
import { ts } from '../../../src/engine/syntax/compiler.js';
import { memberNamed } from '../../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../../src/engine/syntax/parse.js';
import { appendMembers } from '../../../src/engine/syntax/rewrite.js';
import { quoted, startsLine, styleAt } from '../../../src/engine/syntax/style.js';
import { fixed, manual, type Fix, type Observation } from '../../../src/engine/transform.js';
import type { ModuleMock } from '../../../src/mcp/module-mocks.js';
import { NODE } from './handler-code.js';
import { MESSAGES } from './http-host-messages.js';

/** `{ body: … }`, which a helper that reads the headers cannot take. */
const hasBareRequest = (test: ts.SourceFile): boolean =>
  nodesOf(test)
    .filter(ts.isObjectLiteralExpression)
    .some((literal) => memberNamed(literal, 'body') && !memberNamed(literal, 'headers'));

/** `branch` is the fix that put the old path behind a branch. Without one, that path is gone. */
export function mockedTransport({ call, module, exported }: ModuleMock, branch: Fix | undefined): Observation[] {
  const calls = (name: string): boolean => branch?.some((part) => 'module' in part && part.name === name) ?? false;
  if (!branch || !exported || (calls('isLegacyNodeRequest') && hasBareRequest(call.getSourceFile())))
    return [{ ...manual(call, MESSAGES['mocked-transport']({ isRewritten: false })), fix: [] }];
  const [name, result] =
    module === NODE
      ? ['toWebRequest', `new Request(${quoted(styleAt(call), 'http://localhost')})`]
      : ['isLegacyRequest', 'true'];
  if (!calls(name) || memberNamed(exported, name)) return [];
  const comment = startsLine(exported.properties.at(-1)!) ? "// Each request here is an old client's.\n" : '';
  const member = `${comment}${name}: () => Promise.resolve(${result})`;
  return [
    fixed(
      call,
      MESSAGES['mocked-transport']({ isRewritten: true }),
      appendMembers(exported, exported.properties, [member]),
    ),
  ];
}
