// What a file appears to load, told from its text with no parser.

const firstGroups = (text: string, pattern: RegExp): string[] =>
  Array.from(text.matchAll(pattern), (match) => match[1]!);

export const modulesNamedIn = (text: string): string[] =>
  firstGroups(text, /\b(?:from|import|require)[ \t(]{0,8}['"`]([^'"`\n]{1,300})['"`]/g);

/** Every specifier, and many strings that are none: any call may be a `require` by another name, or a mock. */
export const possibleSpecifiersIn = (text: string): string[] =>
  firstGroups(text, /(?:from|import|\(|\*\/|\n)\s{0,200}['"`](?=([^'"`\n]{1,300})['"`])/g);

/** A load that is anything but one string on one line. */
export const mayComputeSpecifier = (text: string): boolean =>
  /\bcreateRequire\b|\b(import|require)\s{0,8}\((?!\s{0,200}['"][^'"\n]{1,300}['"]\s{0,200}[,)])/.test(text);
