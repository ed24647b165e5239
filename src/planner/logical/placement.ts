/** Which partition each row is in, and the exchange that moves it to another. */
import type { Encoding } from "../../formats/format.ts";
import { shapeOf } from "../../plan/nodes.ts";
import type { QueryContext } from "./context.ts";
import type { Relation } from "./relation.ts";

/** A topic's encoding of the key, or our own. With `parts`, only those of the key are hashed, in that order. */
export type Hash = Encoding | "internal" | Readonly<{ of: Encoding | "internal"; parts: readonly number[] }>;

export const hashedParts = (hash: Hash): Readonly<{ of: Encoding | "internal"; parts?: readonly number[] }> =>
  typeof hash === "object" && "parts" in hash ? hash : { of: hash };

export type Placement = Readonly<{ partitions: number; hash: Hash }>;

/** Equal for two encodings that write every key as the same bytes. */
function hashSignature(hash: Relation["hash"]): string {
  if (typeof hash !== "object") return String(hash);
  if ("parts" in hash) return `${hashSignature(hash.of)} of ${hash.parts}`;
  const names = hash.unwrapped || hash.format === "DELIMITED" ? [] : hash.columns.map(({ name }) => name);
  return JSON.stringify([
    hash.format,
    hash.options.delimiter,
    hash.options.nullableRepresentation,
    hash.unwrapped,
    names,
  ]);
}

/** Moves the rows to the partitions that `placement` gives their keys, unless they are there. */
export function place(relation: Relation, { partitions, hash }: Placement, context: QueryContext): Relation {
  const isAlone = partitions === 1 || hashSignature(relation.hash) === hashSignature(hash);
  if (relation.partitions === partitions && isAlone) return relation;
  const { node } = relation;
  const { of, parts } = hashedParts(hash);
  const hashAs = of === "internal" ? undefined : of;
  const id = context.nextId();
  return {
    ...relation,
    node: {
      ...shapeOf(node),
      kind: "exchange",
      id,
      input: node,
      partitions,
      hashAs,
      ...(parts && { hashParts: parts }),
    },
    partitions,
    hash,
  };
}

/** Where the rows are if their key placed them, or else where it would. */
export function placementOf(relation: Relation): Placement {
  const placingParts = relation.node.partitionColumns ?? relation.key.length;
  return { partitions: placingParts === 0 ? 1 : relation.partitions, hash: relation.hash ?? "internal" };
}
