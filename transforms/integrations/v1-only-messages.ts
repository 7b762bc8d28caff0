// What `v1-only` reports.
import type { ts } from 'ts-morph';
import { defineMessages } from '../../src/engine/messages.js';
import { excerpt, keyOf } from '../../src/engine/syntax/nodes.js';
import { adviceOn } from '../../src/mcp/sdk/framework-releases.js';

export const MESSAGES = defineMessages({
  'private-member': (key: string) =>
    `\`${key}\` is private to SDK v1, and v2 is different inside. Use the public API, such as the handle that \`registerTool\` returns.`,
  'changed-member': (use: ts.Node, difference: string) => `${excerpt(use)} ${difference}.`,
  'registered-member': (node: ts.Node, kind: string) =>
    `${excerpt(node)} is different in SDK v2, and replacing it has no effect there. Keep your own reference, and change the ${kind} with \`update()\`.`,
  'own-context': (handler: ts.Node) =>
    `${excerpt(handler)} gets a context that your code builds, and SDK v2 has another layout for it. Call the function that you registered.`,
  'indirect-method': (node: ts.Node) =>
    `The code replaces ${excerpt(node)} or passes it around, and its arguments are different in SDK v2. Call it directly.`,
  'overridden-method': (node: ts.Node) =>
    `This class overrides \`${keyOf(node)}\`, whose arguments are different in SDK v2. Move what it adds into a wrapper around the handlers.`,
  'extends-protocol':
    '`Protocol` has other type parameters and abstract members in SDK v2. Extend `Server` or `Client`.',
  'own-server-type': (node: ts.Node) =>
    `A type of your own declares ${excerpt(node)} as SDK v1 had it. Use the SDK's type there.`,
  'cast-method': (node: ts.Node) => `${excerpt(node)} is cast to the signature that SDK v1 had. Remove the cast.`,
  'derived-type': (node: ts.Node) =>
    `${excerpt(node)} takes its type from a method that is different in SDK v2. Write the type out.`,
  'stray-argument': (argument: ts.Node, name: string) =>
    `${excerpt(argument)} follows the handler, so SDK v1 ignores it. Remove it, or put it where \`${name}\` takes it, before the handler.`,
  'shadowed-fallback':
    'In SDK v2 an `McpServer` answers for the tools, prompts and resources that it declares, so this fallback would not get those requests. Use the low-level `Server`.',
  'foreign-server': (method: ts.Node, name: string) =>
    `The server in ${excerpt(method)} comes from \`${name}\`, and may be of either SDK. Give it the SDK's type, or move that package to SDK v2.`,
  'handed-to-package': (value: ts.Node, name: string) =>
    `The code passes ${excerpt(value)} to \`${name}\`, which may need an object of SDK v1. If it accepts one of v2, put \`// mcp-migrate-ignore v1-only\` on this call.`,
  'reached-by-package': (name: string) =>
    `\`${name}\` gets an object of SDK v1 from here, and may not work with one of v2. If it does, put \`// mcp-migrate-ignore v1-only\` on this statement.`,
  'handed-to-unread': (value: ts.Node, module: string | undefined) =>
    `The code passes ${excerpt(value)} to ${module ? `\`${module}\`, which could not be read` : 'a module that is chosen at run time'}, and that code may need SDK v1. If it works with v2, put \`// mcp-migrate-ignore v1-only\` on this call.`,
  'computed-member': (node: ts.Node) =>
    `${excerpt(node)} may reach a member that is private or different in SDK v2, and its key does not show which. Write the name out, then run \`mcp-migrate\` again.`,
  decorator: (value: ts.Node) =>
    `Fastify hands out ${excerpt(value)} as a decorator, so its uses cannot be found and rewritten. Keep it in a variable that the routes import, then run \`mcp-migrate\` again.`,
  framework: adviceOn,
  'patched-sdk': (modules: readonly string[]) =>
    `This patches ${modules.map((module) => `\`${module}\` of `).join('and ')}SDK v1, and the server would behave differently without it. Make the change in your own code, or check that SDK v2 does not need it. Then delete the patch.`,
  'patched-class': (node: ts.Node) =>
    `${excerpt(node)} changes a class of SDK v1, and v2 calls its methods differently or not at all. Wrap your own handlers instead.`,
});
