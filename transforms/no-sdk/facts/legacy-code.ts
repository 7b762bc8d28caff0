// The code of a server with no SDK that `--legacy drop` removes.
import { ts } from '../../../src/engine/syntax/compiler.js';
import { contains, isArgument, keyOf, literalText } from '../../../src/engine/syntax/nodes.js';
import { clausesFallingInto } from '../../../src/mcp/origins.js';
import { isHandshake } from './branches.js';
import type { RawServer } from './servers.js';
import { sessionCodeOf } from './session-code.js';
import { SessionRemoval } from './session-removal.js';

export class LegacyCode extends SessionRemoval {
  /** The texts and keys that say `initialize`. */
  readonly labels: ts.Node[];

  constructor(server: RawServer) {
    super(server);
    const keys = server.branches.filter(({ method, label }) => method === 'initialize' && keyOf(label) === method);
    const texts = server.nodes.filter((node) => ts.isStringLiteralLike(node) && node.text === 'initialize');
    this.labels = [
      ...keys.map(({ label }) => label),
      ...texts.filter((text) => !keys.some(({ label }) => label === text.parent)),
    ];
    this.removeReadySignal();
    this.unusedCode.sweep();
  }

  override get blocker(): ts.Node | undefined {
    const { server } = this;
    const code = sessionCodeOf(server);
    const isSent = (text: ts.Node): boolean =>
      !server.branches.some(({ label }) => label === text) && (isArgument(text) || keyOf(text.parent) === 'method');
    const setUp = server.branches.find(
      (branch) =>
        isHandshake(branch) && branch.method !== 'initialize' && !branch.code.every((part) => code.isIdle(part)),
    );
    return (
      super.blocker ??
      this.labels.find(isSent) ??
      server.branches.find(({ method }) => method === 'server/discover')?.label ??
      (server.stdin.length > 0 ? setUp?.label : undefined)
    );
  }

  /** The branch for `notifications/initialized`, where it stands alone. */
  private removeReadySignal(): void {
    const { branches, nodes } = this.server;
    const isTyped = (method: string): boolean =>
      nodes.some((node) => ts.isLiteralTypeNode(node) && literalText(node.literal) === method);
    for (const { label, method } of branches.filter(
      (branch) => isHandshake(branch) && branch.method !== 'initialize',
    )) {
      const { parent } = label;
      const test = ts.isIfStatement(parent.parent) ? parent.parent : undefined;
      if (isTyped(method) || !method.includes('/')) continue;
      if (ts.isObjectLiteralExpression(parent)) this.unusedCode.remove(label);
      else if (ts.isCaseClause(parent) && (parent.statements.length === 0 || clausesFallingInto(parent).length === 0))
        this.unusedCode.remove(parent);
      else if (
        test &&
        contains(test.expression, label) &&
        /^===?$/.test((parent as ts.BinaryExpression).operatorToken.getText())
      )
        this.fold(test, test.elseStatement);
    }
  }
}
