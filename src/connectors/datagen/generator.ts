/** Generated records, at the pace that is asked for. The connector and the command share this. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Json } from "../../types/json.ts";
import type { StructType } from "../../types/sql-type.ts";
import type { ConnectorRecord } from "../connector.ts";
import { ConnectorError } from "../errors.ts";
import { findNamed, NO_DATUM } from "../records/datum.ts";
import { Dice } from "./dice.ts";

export type Model = Readonly<{
  name: string;
  type: StructType;
  /** The field that is the key, unless the user names another. */
  keyField?: string;
  row(dice: Dice, nowMs: number): Map<string, Json>;
}>;

export type Generation = Readonly<{
  model: Model;
  topic: string;
  keyField: string | undefined;
  seed: number;
  /** How many records to make in all; it may be infinite. */
  iterations: number;
  /** The pause after a record is a random time up to `maxIntervalMs`, and never less than `minIntervalMs`. */
  maxIntervalMs: number;
  minIntervalMs: number;
}>;

const BATCH_RECORDS = 1000;
/** Records that fall due within this time are written together. */
const LINGER_MS = 50;
const MAX_CATCH_UP_MS = 1000;

export function fieldOf({ type }: Model, name: string, setting: string): StructType["fields"][number] {
  const field = findNamed(type.fields, name);
  if (field) return field;
  const hint = `The fields are ${type.fields.map((each) => each.name).join(", ")}.`;
  throw new ConnectorError(`The schema has no field ${name}`, setting, hint);
}

/** Gives batches from the record numbered `from` on. It ends quietly when `signal` aborts. */
export async function* generate(
  generation: Generation,
  from: number,
  signal: AbortSignal,
): AsyncGenerator<ConnectorRecord[]> {
  const { model, topic, keyField, seed, iterations, maxIntervalMs, minIntervalMs } = generation;
  const key = keyField === undefined ? undefined : fieldOf(model, keyField, "key");
  let dueMs = Date.now();
  for (let index = from; index < iterations && !signal.aborted; ) {
    const nowMs = Date.now();
    const records: ConnectorRecord[] = [];
    dueMs = Math.max(dueMs, nowMs - MAX_CATCH_UP_MS);
    for (; index < iterations && dueMs <= nowMs && records.length < BATCH_RECORDS; index++) {
      const dice = new Dice(seed, index);
      const timestamp = maxIntervalMs + minIntervalMs > 0 ? Math.floor(dueMs) : nowMs;
      const json = model.row(dice, timestamp);
      const value = { json, type: model.type };
      records.push({ topic, key: key ? { ...key, json: json.get(key.name) ?? null } : NO_DATUM, value, timestamp });
      dueMs += Math.max(minIntervalMs, dice.fraction() * maxIntervalMs);
    }
    if (records.length > 0) yield records;
    if (index < iterations && records.length < BATCH_RECORDS)
      await sleep(Math.max(LINGER_MS, dueMs - Date.now()), undefined, { signal }).catch(() => {});
  }
}
