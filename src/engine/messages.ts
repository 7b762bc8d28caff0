/** What a finding says. Its reason names the cause, for programs and for the docs. */
export interface Message {
  reason: string;
  message: string;
}

/** For each reason, the function that words it. */
export type Messages = Readonly<Record<string, (...details: never[]) => Message>>;

type Wordings = Record<string, string | ((...details: never[]) => string)>;

type Worded<Table extends Wordings> = {
  readonly [Reason in keyof Table]: (
    ...details: Table[Reason] extends (...details: infer Details) => string ? Details : []
  ) => Message;
};

/** Turns a table of sentences by reason into a transform's messages. */
export const defineMessages = <Table extends Wordings>(table: Table): Worded<Table> =>
  Object.fromEntries(
    Object.entries(table).map(([reason, wording]) => [
      reason,
      (...details: never[]): Message => ({
        reason,
        message: typeof wording === 'string' ? wording : wording(...details),
      }),
    ]),
  ) as unknown as Worded<Table>;

const LIST = new Intl.ListFormat('en-GB');

/** As in "a, b and c", or past `most` names, "a, b and 3 more". */
export function inWords(names: readonly string[], most = Infinity): string {
  const rest = names.length - most;
  return LIST.format(rest > 1 ? [...names.slice(0, most), `${rest} more`] : names);
}

/** Names for a message, each in backticks. */
export const codeList = (names: readonly string[], separator = ', '): string =>
  names.map((name) => `\`${name}\``).join(separator);
