// Changes to JSON and YAML files that leave their comments and layout alone.
import { findNodeAtLocation, parseTree } from 'jsonc-parser';
import { isAlias, isMap, isScalar, parseDocument } from 'yaml';
import { lineEndingOf, type Edit } from './edits.js';
import { indentAt, lineStartAt } from './syntax/style.js';

interface Entry {
  key: string;
  start: number;
  valueStart: number;
  end: number;
}

interface Mapping {
  start: number;
  entries: Entry[];
  /** Whether commas separate its entries: always in JSON, and between braces in YAML. */
  hasCommas: boolean;
}

function jsonMapping(text: string, path: readonly string[]): Mapping | undefined {
  const root = parseTree(text, [], { allowTrailingComma: true });
  const node = root && findNodeAtLocation(root, [...path]);
  if (node?.type !== 'object') return undefined;
  const entries = node.children!.map(({ offset, length, children }) => ({
    key: String(children![0]!.value),
    start: offset,
    valueStart: children![1]!.offset,
    end: offset + length,
  }));
  return { start: node.offset, entries, hasCommas: true };
}

function yamlMapping(text: string, path: readonly string[]): Mapping | undefined {
  const node = parseDocument(text).getIn(path, true);
  if (!isMap(node)) return undefined;
  const entries = node.items.flatMap(({ key, value }) =>
    isScalar(key) && (isScalar(value) || isAlias(value))
      ? [{ key: String(key.value), start: key.range![0], valueStart: value.range![0], end: value.range![1] }]
      : [],
  );
  return { start: node.range![0], entries, hasCommas: node.flow === true };
}

/** A formatter keeps a short list on one line. */
const asJson = (value: unknown, unit: string): string =>
  Array.isArray(value)
    ? `[${value.map((item) => JSON.stringify(item)).join(', ')}]`
    : JSON.stringify(value, null, unit);

/** A file under edit. Each change works on the text that the last one left. */
export class DataFile {
  private text: string;
  private readonly isJson: boolean;

  constructor(
    private readonly file: string,
    private readonly before: string,
  ) {
    this.text = before;
    this.isJson = /\.jsonc?$/i.test(file);
  }

  keys(path: readonly string[]): string[] {
    return this.mapping(path)?.entries.map(({ key }) => key) ?? [];
  }

  offsetOf(path: readonly string[], key: string): number {
    return this.mapping(path)?.entries.find((entry) => entry.key === key)?.start ?? 0;
  }

  /** A new key goes where it belongs by the alphabet, or last with `atEnd`. A missing JSON object is made. */
  set(path: readonly string[], key: string, value: unknown, atEnd = path.length === 0): void {
    const mapping = this.mapping(path);
    if (!mapping)
      return this.isJson && path.length > 0 ? this.set(path.slice(0, -1), path.at(-1)!, { [key]: value }) : undefined;
    const { entries, start, hasCommas } = mapping;
    const [first] = entries;
    const unit = /^[ \t]+/m.exec(this.text)?.[0] ?? '  ';
    const isMultiline = first
      ? !hasCommas || lineStartAt(this.text, first.start) > start
      : this.text.trim().includes('\n');
    const indent = first ? indentAt(this.text, first.start) : indentAt(this.text, start) + unit;
    const written = this.isJson
      ? asJson(value, isMultiline ? unit : '').replaceAll('\n', `\n${indent}`)
      : /^[\^~\d][\w.]*$/.test(String(value))
        ? String(value)
        : JSON.stringify(value);
    const existing = entries.find((entry) => entry.key === key);
    if (existing) return this.splice(existing.valueStart, existing.end, written);

    const quote =
      entries.map((entry) => this.text[entry.start]).find((mark) => mark === "'") ??
      (this.isJson || !/^[\w-]+$/.test(key) ? '"' : '');
    const member = `${quote}${key}${quote}: ${written}`;
    const separator = (hasCommas ? ',' : '') + (isMultiline ? `\n${indent}` : ' ');
    const next = atEnd ? undefined : entries.find((entry) => entry.key > key);
    const last = entries.at(-1);
    if (next) this.splice(next.start, next.start, member + separator);
    else if (!last)
      this.splice(
        start + 1,
        this.text.indexOf('}', start),
        isMultiline ? `\n${indent}${member}\n${indentAt(this.text, start)}` : ` ${member} `,
      );
    else {
      const end = hasCommas ? last.end : this.lineEndAt(last.end);
      this.splice(end, end, separator + member);
    }
  }

  remove(path: readonly string[], key: string): void {
    const { entries = [], hasCommas } = this.mapping(path) ?? {};
    const index = entries.findIndex((entry) => entry.key === key);
    const [entry, previous] = [entries[index], entries[index - 1]];
    if (!entry) return;
    if (entries.length === 1 && path.length > 0 && this.isJson) return this.remove(path.slice(0, -1), path.at(-1)!);
    const comma = /^[ \t]*,?[ \t]*/.exec(this.text.slice(entry.end, entry.end + 100))![0];
    const lineStart = lineStartAt(this.text, entry.start);
    const isAlone =
      this.text.slice(lineStart, entry.start).trim() === '' &&
      this.text.slice(entry.end + comma.length, this.lineEndAt(entry.end)) === '';
    if (hasCommas && previous && !comma.includes(',')) {
      const gap = this.text.slice(previous.end, entry.start);
      this.splice(
        previous.end,
        entry.end,
        gap.replace(',', '').trimEnd() + (gap.includes('//') && !isAlone ? '\n' : ''),
      );
    } else if (isAlone) this.splice(lineStart, this.text.indexOf('\n', entry.end) + 1 || this.text.length, '');
    else this.splice(entry.start, entry.end + comma.length, '');
  }

  /** All the changes, as one edit. */
  edits(): Edit[] {
    const { before, text, file } = this;
    if (before === text) return [];
    let [start, tail] = [0, 0];
    while (before[start] === text[start]) start++;
    start = lineStartAt(before, start);
    while (tail < Math.min(before.length, text.length) - start && before.at(-1 - tail) === text.at(-1 - tail)) tail++;
    if (text.at(-1 - tail) === '\r') tail--;
    return [{ file, start, end: before.length - tail, text: text.slice(start, text.length - tail) }];
  }

  private lineEndAt(offset: number): number {
    const rest = /[^\r\n]*/y;
    rest.lastIndex = offset;
    return offset + rest.exec(this.text)![0].length;
  }

  private mapping(path: readonly string[]): Mapping | undefined {
    return this.isJson ? jsonMapping(this.text, path) : yamlMapping(this.text, path);
  }

  private splice(start: number, end: number, text: string): void {
    this.text = this.text.slice(0, start) + text.replace(/\r?\n/g, lineEndingOf(this.before)) + this.text.slice(end);
  }
}

/** The data files that one fix changes. */
export class DataFiles {
  private readonly open = new Map<string, DataFile>();

  constructor(private readonly texts: ReadonlyMap<string, string>) {}

  get(file: string): DataFile {
    if (!this.open.has(file)) this.open.set(file, new DataFile(file, this.texts.get(file) ?? ''));
    return this.open.get(file)!;
  }

  edits(): Edit[] {
    return [...this.open.values()].flatMap((file) => file.edits());
  }
}
