// The edits that turn the code which builds a server into a factory.
import type { Edit } from '../../src/engine/edits.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import { gather } from '../../src/engine/syntax/gather.js';
import { inTypeScript } from '../../src/engine/syntax/nodes.js';
import { freeName } from '../../src/engine/syntax/scopes.js';
import { styleAt } from '../../src/engine/syntax/style.js';
import type { Lift } from '../../src/mcp/lifting.js';

export interface Factory {
  text: string;
  edits: Edit[];
}

export function declareFactory({ statements, build, needsArrow }: Lift, server: string): Factory {
  const { semicolon } = styleAt(build);
  const name = freeName(build.getSourceFile(), 'createServer', 'buildServer');
  const type =
    inTypeScript(build) && ts.isNewExpression(build) && !build.typeArguments ? `: ${build.expression.getText()}` : '';
  const head = needsArrow ? `const ${name} = ()${type} => {` : `function ${name}()${type} {`;
  const edits = gather(statements, {
    head,
    last: `return ${server}${semicolon}`,
    tail: needsArrow ? `}${semicolon}` : '}',
  });
  return { text: name, edits };
}
