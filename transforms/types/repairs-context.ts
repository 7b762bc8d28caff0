// `flatContext` gives back whatever is no context, which the compiler cannot work out for a type parameter.
import { ts } from '../../src/engine/syntax/compiler.js';
import { cast, plainType } from '../sdk/result-edits.js';
import { castRepair } from './cast-site.js';
import { MESSAGES } from './messages.js';

export const GENERIC_ARGUMENT_REPAIR = castRepair(
  [2322, 2345],
  (_project, _file, text) => text.includes('flatContext('),
  (site) => {
    const { aliasSymbol, aliasTypeArguments: [given] = [] } = site.checker.getTypeAtLocation(site.node);
    return ts.isCallExpression(site.node) && aliasSymbol?.name === 'Flattened' && given?.isTypeParameter()
      ? [MESSAGES['generic-arguments'](), cast(site.editable(site.node), plainType(given.symbol.name))]
      : undefined;
  },
);
