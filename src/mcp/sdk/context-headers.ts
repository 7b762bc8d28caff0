// The reads of a header through v1's `requestInfo` that a web `Request` can answer as they stand.
import { ts } from '../../engine/syntax/compiler.js';
import { accessOn, invocationOf, keyOf, outermost, type Access } from '../../engine/syntax/nodes.js';
import { bindingOf } from '../../engine/syntax/scopes.js';

/** The `requestInfo.headers['name']` around an expression. `Headers` ignores letter case and has methods, as an object did not. */
export function headerReadOn(requestInfo: ts.Node): Access | undefined {
  const headers = accessOn(requestInfo);
  const header =
    headers && keyOf(headers) === 'headers' && outermost(headers) === headers ? accessOn(headers) : undefined;
  const name = header && keyOf(header);
  const isPlain = header && !invocationOf(header) && !accessOn(header) && !ts.isNonNullExpression(header.parent);
  return isPlain && name !== undefined && name === name.toLowerCase() ? header : undefined;
}

/** The uses of `{ requestInfo }` in a pattern, if each is such a read. */
export function headerReadsOf({ name, initializer }: ts.BindingElement): Access[] | undefined {
  const reads = initializer ? undefined : bindingOf(name)?.references.map(headerReadOn);
  return reads?.every((read) => read !== undefined) ? reads : undefined;
}
