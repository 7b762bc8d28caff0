import { modulesNamedIn } from '../../analysis/named-modules.js';
import { isFramework } from './frameworks.js';
import { isSdk } from './routes.js';

/** Whether the migration is about a file, told from its text alone. */
export const usesMcp = (text: string): boolean =>
  modulesNamedIn(text).some((module) => isSdk(module) || isFramework(module));

export const REGISTRATION =
  /\.(tool|prompt|resource|register(Tool|Prompt|Resource)|set(Request|Notification)Handler)\s*\(/;

export const namesListMethod = (text: string): boolean => /(tools|resources|prompts)\/list/.test(text);

/** It answers the protocol itself, with no SDK. */
export const isHandWrittenServer = (text: string): boolean =>
  /['"](tools|resources|prompts)\/list['"]/.test(text) &&
  /\bprotocolVersion\b/.test(text) &&
  /\bserverInfo\b/.test(text);

/** It may register on a server that it is given, or answer the protocol itself. */
export const mayServeMcp = (text: string): boolean => REGISTRATION.test(text) || namesListMethod(text) || usesMcp(text);

/** False only for a file that no transform would find by itself. */
export const mentionsMcp = (text: string): boolean =>
  /mcp|modelcontextprotocol|terminateSession|tools\/call/i.test(text) || mayServeMcp(text);
