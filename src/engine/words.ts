// What is left of code whatever a formatter does to it: names, numbers and the names of modules.
export const wordsIn = (code: string): string[] => code.match(/@[\w/-]+|[\w$]+/g) ?? [];

export function newWordsIn(code: string, replaced: string): string[] {
  const old = new Set(wordsIn(replaced));
  return [...new Set(wordsIn(code))].filter((word) => !old.has(word));
}
