// What git and the hosts allow as a branch, a title, a commit message and a reviewer, for flags and config files alike.

/** Says what is wrong with a value, in words that follow the name of its flag or key. */
export type Check = (text: string) => string | undefined;

/** Both hosts allow 255, and a draft's title is longer. */
const MAX_TITLE_LENGTH = 230;

/** The rules of `git check-ref-format --branch`. */
const BAD_BRANCH = /^$|^[-/]|^(@|HEAD)$|^refs\/|[\p{Cc} ~^:?*[\\]|\.\.|@\{|\/\/|(^|\/)\.|\.lock(\/|$)|[./]$/u;

export const namesIn = (list: string): string[] =>
  list
    .split(/[,\r\n]/)
    .map((name) => name.trim())
    .filter(Boolean);

export const reviewersIn = (list: string): string[] => namesIn(list).map((name) => name.replace(/^@/, ''));

export const checkBranch: Check = (name) =>
  BAD_BRANCH.test(name) ? `is "${name}", which git does not allow as the name of a branch` : undefined;

export const checkTitle: Check = (text) => {
  const title = text.trim();
  const isValid = title !== '' && title.length <= MAX_TITLE_LENGTH && !/\p{Cc}/u.test(title);
  return isValid ? undefined : `must be one line of 1 to ${MAX_TITLE_LENGTH} characters`;
};

export const checkCommitMessage: Check = (text) =>
  text.trim() === '' || text.includes('\0') ? 'must be text, and cannot be empty' : undefined;

export const checkReviewers: Check = (list) => {
  const bad = reviewersIn(list).find((name) => !/^\w[\w.-]*(\[bot\]|\/[\w.-]+)?$/.test(name));
  return bad === undefined ? undefined : `must name a user or an org/team, and "${bad}" is neither`;
};
