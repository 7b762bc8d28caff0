import { isUtf8 } from 'node:buffer';
import fs from 'node:fs';
import { messageOf } from './errors.js';
import { embedsCode, isCode } from './paths.js';

const MAX_FILE_BYTES = 4 * 1024 * 1024;
/** How much of a file that is too big is still searched for signs of what it is. */
const MAX_SEARCHED_BYTES = 64 * 1024 * 1024;
export const BYTE_ORDER_MARK = '\uFEFF';

export type Defect =
  | 'too-big'
  | 'not-utf8'
  | 'outside-link'
  | 'cannot-read'
  | 'syntax-error'
  | 'too-deep'
  | 'too-complex'
  | 'excluded'
  | 'outside-project';

/** A file that is left alone. `text` is as much as could be made out: enough to tell whether it matters. */
export interface Unreadable {
  defect: Defect;
  detail: string;
  text: string;
  offset?: number;
  /** `text` does not show whether it matters. */
  isUnknown?: boolean;
  /** The folder of a package that may load it in ways that no import shows. */
  holds?: string;
}

function head(file: string, length: number): string {
  const descriptor = fs.openSync(file, 'r');
  try {
    const bytes = Buffer.alloc(length);
    return bytes.toString('latin1', 0, fs.readSync(descriptor, bytes));
  } finally {
    fs.closeSync(descriptor);
  }
}

export function readText(file: string, maxBytes: number = MAX_FILE_BYTES): string | Unreadable {
  try {
    const { size } = fs.statSync(file);
    if (size > maxBytes) {
      const text = head(file, isCode(file) ? Math.min(size, MAX_SEARCHED_BYTES) : MAX_FILE_BYTES);
      const isUnknown = isCode(file) && size > text.length;
      return { defect: 'too-big', detail: `is larger than ${maxBytes / 1024 / 1024} MiB`, text, isUnknown };
    }
    const bytes = fs.readFileSync(file);
    if (isUtf8(bytes)) return bytes.toString();
    return { defect: 'not-utf8', detail: 'is not UTF-8', text: bytes.toString('latin1').replaceAll('\0', '') };
  } catch (error) {
    return { defect: 'cannot-read', detail: `cannot be read (${messageOf(error)})`, text: '', isUnknown: isCode(file) };
  }
}

export function startsAsScript(file: string): boolean {
  try {
    return embedsCode(file, head(file, 200));
  } catch {
    return false;
  }
}

export const withoutByteOrderMark = (text: string): string => (text.startsWith(BYTE_ORDER_MARK) ? text.slice(1) : text);
