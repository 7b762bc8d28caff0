// What `v1-only` reports.
import type { ts } from 'ts-morph';
import { defineMessages } from '../../src/engine/messages.js';
import { excerpt, keyOf } from '../../src/engine/syntax/nodes.js';
import { adviceOn } from '../../src/mcp/sdk/framework-releases.js';

export const MESSAGES = defineMessages({
  'private-member': (key: string) =>
    `\`${key}\` is private to SDK v1, and does not work this way in SDK v2. Use the public API, such as \`update()\` and \`remove()\` on the object that \`registerTool\` returns.`,
  'changed-member': (use: ts.Node, difference: string) => `${excerpt(use)} ${difference}.`,
  'registered-member': (node: ts.Node, kind: string) =>
    `${excerpt(node)} is different in SDK v2, where replacing it has no effect. Keep your own reference to it, and change the ${kind} with \`update()\`.`,
  'own-context': (handler: ts.Node) =>
    `${excerpt(handler)} gets a context that your code builds, and SDK v2 expects a different layout. Call the function that you registered instead.`,
  'indirect-method': (node: ts.Node) =>
    `The code replaces ${excerpt(node)} or passes it around, so \`mcp-migrate\` cannot rewrite its calls for SDK v2. Call the method directly, from a function of your own if you need to add something.`,
  'overridden-method': (node: ts.Node) =>
    `This class overrides \`${keyOf(node)}\`, which SDK v2 changes or removes. Remove the override, and put what it adds into a function that wraps your handlers.`,
  'extends-protocol':
    'This class extends `Protocol`, which has different type parameters and abstract members in SDK v2. Extend `Server` or `Client` instead.',
  'own-server-type': (node: ts.Node) =>
    `One of your types declares ${excerpt(node)} with its SDK v1 signature, which SDK v2 does not have. Use the SDK's \`McpServer\` or \`Server\` type there.`,
  'cast-method': (node: ts.Node) =>
    `The code casts ${excerpt(node)} to its SDK v1 signature, which would hide wrong arguments on SDK v2. Remove the cast.`,
  'derived-type': (node: ts.Node) =>
    `${excerpt(node)} derives a type from a method that SDK v2 changes or removes. Write the type out, for example with the SDK's \`ToolCallback\`.`,
  'stray-argument': (argument: ts.Node, name: string) =>
    `${excerpt(argument)} comes after the handler, so SDK v1 ignores it, but it may have a side effect. Remove it, or move it to where \`${name}\` expects it, before the handler.`,
  'shadowed-fallback':
    'In SDK v2 an `McpServer` answers all requests for the tools, prompts and resources that it declares, so this `fallbackRequestHandler` would not get them. Use the low-level `Server` instead.',
  'foreign-server': (method: ts.Node, name: string) =>
    `The server in ${excerpt(method)} comes from \`${name}\`, so \`mcp-migrate\` cannot tell which SDK it uses. Upgrade that package to a release for SDK v2, and give the server the SDK's \`McpServer\` or \`Server\` type.`,
  'handed-to-package': (value: ts.Node, name: string) =>
    `The code passes an SDK object to \`${name}\` in ${excerpt(value)}, and that package may work only with SDK v1. Upgrade it, or replace it with the SDK's own API. If you have checked that it supports SDK v2, put \`// mcp-migrate-ignore v1-only\` above this call.`,
  'reached-by-package': (name: string) =>
    `\`${name}\` gets an SDK object from this statement, and may work only with SDK v1. Upgrade it, or replace it with the SDK's own API. If you have checked that it supports SDK v2, put \`// mcp-migrate-ignore v1-only\` above this statement.`,
  'handed-to-unread': (value: ts.Node, module: string | undefined) =>
    `The code passes ${excerpt(value)} to ${module ? `\`${module}\`, which could not be read` : 'a module that is chosen at run time'}, and that code may need SDK v1. Import a module that is part of the project, by a fixed path. If the code works with SDK v2, put \`// mcp-migrate-ignore v1-only\` above this call instead.`,
  'computed-member': (node: ts.Node) =>
    `${excerpt(node)} has a computed key, so it may use a member that SDK v2 changes or removes. Write the member's name out, then run \`mcp-migrate\` again.`,
  decorator: (value: ts.Node) =>
    `${excerpt(value)} is a Fastify decorator, so \`mcp-migrate\` cannot find and rewrite its uses. Keep it in a variable that the routes import, then run \`mcp-migrate\` again.`,
  framework: adviceOn,
  'patched-sdk': (modules: readonly string[]) =>
    `This patches ${modules.map((module) => `\`${module}\` of `).join('and ')}SDK v1, and the migration would lose the patch. Make the change in your own code, or check that SDK v2 does not need it. Then delete the patch.`,
  'patched-class': (node: ts.Node) =>
    `${excerpt(node)} changes a class of SDK v1, whose methods SDK v2 calls differently or not at all. Wrap your own handlers instead.`,
});
