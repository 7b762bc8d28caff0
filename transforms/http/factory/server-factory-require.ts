// The edits that export a factory from CommonJS, and require it where the one server was required.
import { ts } from '../../../src/engine/syntax/compiler.js';
import { requestImport } from '../../../src/engine/syntax/imports.js';
import { insertAt, replace } from '../../../src/engine/syntax/rewrite.js';
import { styleAt } from '../../../src/engine/syntax/style.js';
import type { Fix } from '../../../src/engine/transform.js';
import type { Requirers } from './facts/shared-require.js';
import { linesBefore } from './server-factory-context.js';

function exportFactory({ exported, form }: Requirers, name: string, keepsServer: boolean): Fix {
  const { parent } = exported;
  if (form === 'whole') return [replace(exported, `{ ${name} }`)];
  if (form === 'member')
    return [keepsServer ? insertAt(parent, parent.getStart(), `${name}, `) : replace(parent, name)];
  const { expression } = (parent as ts.BinaryExpression).left as ts.PropertyAccessExpression;
  const assignment = `${expression.getText()}.${name} = ${name}`;
  return [
    keepsServer ? linesBefore(parent.parent, assignment + styleAt(parent).semicolon) : replace(parent, assignment),
  ];
}

/** Each `require` stays where it is, so that the modules load in their old order. */
export const requireFactory = (requirers: Requirers, name: string, keepsServer: boolean): Fix => [
  ...exportFactory(requirers, name, keepsServer),
  ...requirers.imports.map(({ name: local, module }) =>
    requirers.form === 'whole' ? replace(local, `{ ${name} }`) : requestImport(local, module, name),
  ),
];
