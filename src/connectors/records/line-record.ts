import { STRING } from "../../types/sql-type.ts";
import type { ConnectorRecord } from "../connector.ts";
import { NO_DATUM } from "./datum.ts";

export const MAX_LINE_BYTES = 16 * 2 ** 20;

/** The record for a line of text from a file or a feed. */
export function lineRecord(topic: string, line: string): ConnectorRecord {
  return { topic, key: NO_DATUM, value: { json: line, type: STRING, isVerbatim: true }, timestamp: Date.now() };
}
