// Code that wraps every handler of a server goes on doing so, through the methods of SDK v2.
import type { Edit } from '../../src/engine/edits.js';
import { defineMessages } from '../../src/engine/messages.js';
import { ts } from '../../src/engine/syntax/compiler.js';
import {
  comparedWith,
  contains,
  excerpt,
  inTypeScript,
  literalText,
  parametersOf,
} from '../../src/engine/syntax/nodes.js';
import { nodesOf } from '../../src/engine/syntax/parse.js';
import { removeAll } from '../../src/engine/syntax/removal.js';
import { renameKey, replace, replaceString } from '../../src/engine/syntax/rewrite.js';
import { quoted, styleAt } from '../../src/engine/syntax/style.js';
import { fixed, manual, type Observation } from '../../src/engine/transform.js';
import { programOf, type Program } from '../../src/mcp/program.js';
import type { MethodWrapper } from '../../src/mcp/sdk/method-wrappers.js';
import { registrationsOf } from '../../src/mcp/sdk/registrations.js';
import { isV1Object } from '../../src/mcp/sdk/roles.js';
import type { Migration } from '../../src/mcp/settings.js';
import { annotate } from './context-edits.js';
import { suitesOf } from './facts/doubles.js';
import {
  comparedMethodOf,
  methodNameFrom,
  wrappersOnV1,
  declarationsOf,
  matchingWrapperOf,
} from './facts/wrapped-methods.js';
import { NEW_NAME } from './registration.js';

const MESSAGES = defineMessages({
  'wrapped-method': (name: string) => `This wrapper now fits \`${name}\` of SDK v2.`,
  'twin-wrapper': (method: string, name: string) =>
    `The calls of \`${method}\` now go through \`${name}\`, which has the same wrapper, so this one is removed.`,
  'faked-method': (method: string, name: string) =>
    `This test passes a fake \`${method}\` to a wrapper that now wraps \`${name}\`. Rename the fake method to \`${name}\`, and pass a configuration object before the handler.`,
  'method-type': (type: ts.Node, name: string) => `${excerpt(type)} now names \`${name}\`.`,
});

const isRenamed = (method: string | undefined): method is 'tool' | 'prompt' => method === 'tool' || method === 'prompt';

/** The methods are overloaded in SDK v2, so the compiler no longer infers the parameters of what replaces one. */
const parameterTypes = ({ fn, original }: MethodWrapper): Edit[] =>
  parametersOf(fn).flatMap((parameter, index) => {
    const all = `Parameters<typeof ${original?.name.getText()}>`;
    const type = parameter.dotDotDotToken ? 'any[]' : index === 0 ? 'string' : `${all}[${index}]`;
    return original && inTypeScript(fn) && !parameter.type ? annotate(parameter, type) : [];
  });

const keyEdits = (program: Program, { method, keyReads }: MethodWrapper): Edit[] =>
  (method === 'setRequestHandler' ? keyReads : []).flatMap((key) => {
    const [name, compared] = [methodNameFrom(key), comparedMethodOf(program, key)];
    if (name) return replace(name, key.getText());
    return compared ? replace(comparedWith(key)!, quoted(styleAt(key), compared)) : [];
  });

const isDropped = (program: Program, wrapper: MethodWrapper): boolean =>
  isRenamed(wrapper.method) && matchingWrapperOf(program, wrapper) !== undefined;

function migrate(program: Program, wrapper: MethodWrapper): Observation[] {
  const { method, target, sources } = wrapper;
  const name = isRenamed(method) ? NEW_NAME[method] : method;
  if (isDropped(program, wrapper))
    return [fixed(target, MESSAGES['twin-wrapper'](method, name), removeAll(declarationsOf(wrapper)))];
  const fix = [
    ...(name === method ? [] : [target, ...sources].map((node) => renameKey(node, name))),
    ...parameterTypes(wrapper),
    ...keyEdits(program, wrapper),
  ];
  return fix.length > 0 ? [fixed(target, MESSAGES['wrapped-method'](name), fix)] : [];
}

/** `test-doubles` sees to the fakes that also take the project's own registrations. */
const fakedMethods = (program: Program, { method, target }: MethodWrapper): Observation[] =>
  isRenamed(method)
    ? suitesOf(program, method)
        .filter(
          ({ runs }) =>
            runs(target) && !registrationsOf(program).some(({ name, call }) => name === method && runs(call)),
        )
        .map(({ doubles: [fake] }) => manual(fake!, MESSAGES['faked-method'](method, NEW_NAME[method])))
    : [];

/** `McpServer['tool']` and `typeof server.tool`. `v1-only` has held the server unless they mean the same afterwards. */
function methodTypes(program: Program): Observation[] {
  const isOfV1 = (holder: Parameters<Program['withRole']>[0]): boolean =>
    program.withRole(holder, 'mcp-server').some(isV1Object);
  const queried = program
    .readsOf('tool', 'prompt')
    .flatMap(({ node, key, receiver }) => (ts.isQualifiedName(node) && isOfV1(receiver) ? { node, key } : []));
  const indexed = program.graph.sdkSources
    .filter(({ text }) => /\[['"](tool|prompt)['"]\]/.test(text))
    .flatMap((file) => nodesOf(file).filter(ts.isIndexedAccessTypeNode))
    .flatMap(({ objectType, indexType }) =>
      ts.isLiteralTypeNode(indexType) && isOfV1(objectType)
        ? { node: indexType.literal, key: literalText(indexType.literal) }
        : [],
    );
  const dropped = wrappersOnV1(program)
    .filter((wrapper) => isDropped(program, wrapper))
    .flatMap(declarationsOf);
  return [...queried, ...indexed].flatMap(({ node, key }) => {
    if (!isRenamed(key) || program.inTest(node) || dropped.some((statement) => contains(statement, node))) return [];
    const edit = ts.isQualifiedName(node) ? renameKey(node, NEW_NAME[key]) : replaceString(node, NEW_NAME[key]);
    return fixed(node, MESSAGES['method-type'](ts.isQualifiedName(node) ? node : node.parent.parent, NEW_NAME[key]), [
      edit,
    ]);
  });
}

export const wrappers: Migration = {
  id: 'wrappers',
  after: ['context'],
  role: 'needed',
  messages: MESSAGES,
  run(project) {
    const program = programOf(project);
    return [
      ...wrappersOnV1(program).flatMap((wrapper) => [...migrate(program, wrapper), ...fakedMethods(program, wrapper)]),
      ...methodTypes(program),
    ];
  },
};
