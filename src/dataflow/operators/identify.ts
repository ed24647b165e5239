import { hash } from "node:crypto";
import { ByteWriter } from "../../bytes/byte-writer.ts";
import type { ColumnUse } from "../../formats/format.ts";
import type { Needs } from "../../plan/needs.ts";
import type { NodeOfKind } from "../../plan/nodes.ts";
import { writeValue } from "../../state/value-codec.ts";
import { ValueStore } from "../../state/value-store.ts";
import type { Row } from "../../types/value.ts";
import type { Emit, Wiring } from "../wiring.ts";

/** 132 bits of SHA-256, in base 64. */
const DIGEST_LENGTH = 22;

/**
 * Gives each row an identity: a digest of its values, and its number among the rows that are equal to it.
 *
 * Equal rows cannot be told apart, so it does not matter which gets which number, and the one that is retracted is
 * always the last. So the identities depend neither on partitions nor on the order of arrival.
 */
export class Identities {
  private readonly counts: ValueStore<number>;
  private readonly uses: readonly ColumnUse[];
  private readonly keptParts: number;
  private readonly bytes = new ByteWriter();

  constructor(node: NodeOfKind<"identify">, wiring: Wiring) {
    this.counts = new ValueStore(wiring.context.state, wiring.store(node, "counts"));
    this.uses = wiring.layoutOf(node).reads[0].row;
    this.keptParts = node.keyTypes.length - 1;
  }

  digestOf(key: Row, row: Row): string {
    const { bytes, uses } = this;
    bytes.length = 0;
    // A join takes the two zeros of a DOUBLE for one key.
    for (let index = 0; index < this.keptParts; index++) writeValue(bytes, key[index] === 0 ? 0 : key[index]);
    for (let index = 0; index < uses.length; index++) if (uses[index] !== "skip") writeValue(bytes, row[index]);
    return hash("sha256", bytes.view(), "base64url").slice(0, DIGEST_LENGTH);
  }

  /** The identity of a row that is added, or retracted. */
  count(digest: string, step: 1 | -1): string {
    const entry = this.counts.entry(digest);
    const count = (entry.value ?? 0) + step;
    this.counts.set(entry, count > 0 ? count : undefined);
    return `${digest}.${step > 0 ? count : count + 1}`;
  }
}

/** With `mayWait`, an event for whose key it is true is passed on with NULL, and its consumer identifies it later. */
export function connectIdentities(
  node: NodeOfKind<"identify">,
  identities: Identities,
  emit: Emit,
  wiring: Wiring,
  mayWait?: (key: Row) => boolean,
): void {
  const keptParts = node.keyTypes.length - 1;
  const change = (key: Row, row: Row, digest: string | null, step: 1 | -1, time: number): void => {
    const identity = digest && identities.count(digest, step);
    const identified = [...row, identity];
    emit([...key.slice(0, keptParts), identity], step > 0 ? null : identified, step > 0 ? identified : null, time);
  };
  wiring.connect(node, 0, (key, before, after, time) => {
    if (after && mayWait?.(key)) return change(key, after, null, 1, time);
    const [from, to] = [before && identities.digestOf(key, before), after && identities.digestOf(key, after)];
    if (!after && !node.input.isTable) wiring.context.drop("null-value", "a record with no value is not a row");
    if (from === to) return;
    if (before && from) change(key, before, from, -1, time);
    if (after && to) change(key, after, to, 1, time);
  });
}

export function wireIdentify(node: NodeOfKind<"identify">, _needs: Needs, emit: Emit, wiring: Wiring): void {
  connectIdentities(node, new Identities(node, wiring), emit, wiring);
}
