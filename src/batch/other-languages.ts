// Servers that are not written in JavaScript or TypeScript, told by the MCP libraries in their manifests.
import { globbySync } from 'globby';
import { basename, join } from '../engine/paths.js';
import { byCodeUnit } from '../engine/plan.js';
import { readText, withoutByteOrderMark } from '../engine/read.js';

export interface OtherServer {
  language: string;
  /** The manifest that is nearest to the top of the repository. */
  file: string;
}

interface Language {
  name: string;
  manifest: RegExp;
  comment?: RegExp;
  dependency: RegExp;
}

const HASH_COMMENT = /(?<=^|\s)#.*/gm;

/** A comment in Gradle, Swift or XML. The slashes of a URL do not start one. */
const SLASH_OR_XML_COMMENT = /(?<=^|\s)\/\/.*|<!--[^]*?(?:-->|$(?![^]))/gm;

const ON_PYPI = '(?:mcp|fastmcp|fastapi[-_]mcp)';

/** A bare `"mcp"` counts only in a list of dependencies, since it is also a common keyword. */
const PYTHON_DEPENDENCY = [
  `["']${ON_PYPI} *[[<>=~!@(;]`,
  `\\b(?:dependencies|install_requires) *= *\\[(?:\\s*(?:"[^"\\n]*"|'[^'\\n]*')\\s*,)*\\s*["']${ON_PYPI}["']`,
  `^${ON_PYPI} *= *(?:\\{|["'][\\d^~<>=*])`,
  `^[ \\t]*${ON_PYPI}[ \\t]*(?:[[<>~!@;]|==|$)`,
];

const LANGUAGES: readonly Language[] = [
  {
    name: 'Python',
    manifest: /^(pyproject\.toml|requirements.*\.(txt|in)|setup\.(py|cfg)|pipfile)$/i,
    comment: HASH_COMMENT,
    dependency: new RegExp(PYTHON_DEPENDENCY.join('|'), 'im'),
  },
  {
    name: 'Go',
    manifest: /^go\.mod$/i,
    comment: /^.*\/\/ *indirect|\/\/.*/gm,
    dependency:
      /\bgithub\.com\/(modelcontextprotocol\/go-sdk|mark3labs\/mcp-go|metoro-io\/mcp-golang|ThinkInAIXYZ\/go-mcp)(\/v\d+)?\s+v\d/i,
  },
  {
    name: 'Java or Kotlin',
    manifest: /^(pom\.xml|build\.gradle(\.kts)?|.*\.versions\.toml)$/i,
    comment: SLASH_OR_XML_COMMENT,
    dependency: /\bio\.modelcontextprotocol\b|\bspring-ai-(starter-)?mcp-server|\bquarkus-mcp-server/,
  },
  {
    name: 'C#',
    manifest: /\.csproj$|^directory\.(packages|build)\.props$/i,
    comment: SLASH_OR_XML_COMMENT,
    dependency: /\bInclude\s*=\s*["']ModelContextProtocol(\.(AspNetCore|Core))?["']/i,
  },
  {
    name: 'Rust',
    manifest: /^cargo\.toml$/i,
    comment: HASH_COMMENT,
    dependency: /^[ \t]*(\[(workspace\.)?dependencies\.)?(rmcp|rust-mcp-sdk)[ \t]*[=.\]]/m,
  },
  {
    name: 'Ruby',
    manifest: /^gemfile$|\.gemspec$/i,
    comment: HASH_COMMENT,
    dependency: /\b(gem|add_(runtime_)?dependency)[ (]+["'](mcp|fast-mcp|actionmcp)["']/,
  },
  {
    name: 'PHP',
    manifest: /^composer\.json$/i,
    dependency: /"(mcp\/sdk|php-mcp\/(server|laravel)|laravel\/mcp|symfony\/mcp-bundle|logiscape\/mcp-sdk-php)"\s*:/i,
  },
  {
    name: 'Swift',
    manifest: /^package\.swift$/i,
    comment: SLASH_OR_XML_COMMENT,
    dependency: /\bgithub\.com[/:]modelcontextprotocol\/swift-sdk\b/i,
  },
];

const OTHERS_CODE = ['**/.git', '**/node_modules', '**/vendor', '**/site-packages'];

function dependsOnMcp(file: string, { comment, dependency }: Language): boolean {
  const found = readText(file);
  const text = withoutByteOrderMark(typeof found === 'string' ? found : found.text);
  return dependency.test(comment ? text.replace(comment, '') : text);
}

/** Finds at most one server for each language. */
export function otherServersIn(dir: string): OtherServer[] {
  const depthOf = (file: string): number => file.split('/').length;
  const files = globbySync('**/*', { cwd: dir, followSymbolicLinks: false, suppressErrors: true, ignore: OTHERS_CODE })
    .filter((file) => LANGUAGES.some(({ manifest }) => manifest.test(basename(file))))
    .sort((a, b) => depthOf(a) - depthOf(b) || byCodeUnit(a, b));
  return LANGUAGES.flatMap((language) => {
    const file = files.find(
      (name) => language.manifest.test(basename(name)) && dependsOnMcp(join(dir, name), language),
    );
    return file === undefined ? [] : { language: language.name, file };
  });
}
