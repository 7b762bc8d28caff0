// From the offsets that the compiler gives to nodes.
import { ts } from '../../../src/engine/syntax/compiler.js';

/** The innermost node at an offset. For a comment, that is the first one after it. */
export function nodeAt(source: ts.SourceFile, offset: number): ts.Node {
  const within = (node: ts.Node): ts.Node =>
    ts.forEachChild(node, (child) => (child.pos <= offset && offset < child.end ? within(child) : undefined)) ?? node;
  return within(source);
}

/** The innermost node that has all of a range. */
export const nodeAround = (source: ts.SourceFile, start: number, end: number): ts.Node =>
  ts.findAncestor(nodeAt(source, start), (node) => node.end >= end) ?? source;

export const lineOf = (source: ts.SourceFile, offset: number): number =>
  source.getLineAndCharacterOfPosition(offset).line;

/** The nodes that start on the line which the comment at an offset is about. */
export function nodesBelow(source: ts.SourceFile, offset: number): ts.Node[] {
  const line = lineOf(source, nodeAt(source, offset).getStart());
  const nodes: ts.Node[] = [];
  const visit = (node: ts.Node): void => {
    const first = lineOf(source, node.getStart());
    if (first === line) nodes.push(node);
    if (first <= line && line <= lineOf(source, node.end)) ts.forEachChild(node, visit);
  };
  ts.forEachChild(source, visit);
  return nodes;
}
