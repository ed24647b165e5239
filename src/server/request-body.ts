import { isUtf8 } from "node:buffer";
import type { Engine } from "../engine/engine.ts";
import { ERROR_CODE, RequestError } from "../engine/errors.ts";
import type { Session } from "../engine/session.ts";
import { type Json, JsonNumber, jsonText, parseJson } from "../types/json.ts";
import { ValueError } from "../types/value.ts";
import type { User } from "./access/login.ts";
import { HTTP_ERROR } from "./error-replies.ts";

const SESSION_FIELDS = ["properties", "streamsProperties", "requestProperties", "sessionVariables"] as const;

/** Throws `ValueError`. */
export function jsonObjectOf(bytes: Buffer): Map<string, Json> {
  if (!isUtf8(bytes)) throw new ValueError("the text is not valid UTF-8");
  const json = parseJson(bytes.toString());
  if (json instanceof Map) return json;
  throw new ValueError("expected a JSON object");
}

function badField(name: string, expected: string): RequestError {
  return new RequestError(ERROR_CODE.badRequest, `The request's "${name}" must be ${expected}`);
}

/** A request's JSON object. Unknown fields are ignored, and null is the same as absent. */
export class RequestBody {
  private readonly fields: Map<string, Json>;

  constructor(bytes: Buffer) {
    try {
      this.fields = jsonObjectOf(bytes);
    } catch (error) {
      throw new RequestError(ERROR_CODE.badRequest, `The request cannot be read: ${(error as Error).message}`);
    }
  }

  has(name: string): boolean {
    return (this.fields.get(name) ?? null) !== null;
  }

  text(name: string): string {
    const value = this.fields.get(name);
    if (typeof value !== "string") throw badField(name, "given, as a string");
    return value;
  }

  list(name: string): string[] {
    const value = this.fields.get(name) ?? [];
    if (Array.isArray(value) && value.every((item) => typeof item === "string")) return value;
    throw badField(name, "an array of strings");
  }

  /** `/ksql` and `/query` name the settings `streamsProperties`; the newer endpoints, `properties`. */
  session(engine: Engine, { role }: User): Session {
    if (!SESSION_FIELDS.some((name) => this.fields.has(name))) return engine.session({ role });
    const ours = this.settings("requestProperties").filter(([name]) => name.startsWith("freshet."));
    return engine.session({
      role,
      properties: Object.fromEntries([...this.settings("streamsProperties"), ...this.settings("properties"), ...ours]),
      variables: Object.fromEntries(this.settings("sessionVariables")),
    });
  }

  /** Waits until this server has applied the command that the request names, if it names one. */
  async awaitCommand({ commands, settings }: Engine): Promise<void> {
    const value = this.fields.get("commandSequenceNumber") ?? new JsonNumber("-1");
    const offset = value instanceof JsonNumber ? Number(value.text) : Number.NaN;
    if (!Number.isInteger(offset)) throw badField("commandSequenceNumber", "a whole number");
    if (offset < 0) return;
    await commands.catchUp(offset, settings.number("ksql.server.command.response.timeout.ms")).catch(() => {
      throw new RequestError(HTTP_ERROR.sequenceTimeout, `Timed out waiting for command ${offset} to be applied`);
    });
  }

  private settings(name: (typeof SESSION_FIELDS)[number]): [string, string][] {
    const value = this.fields.get(name) ?? new Map<string, Json>();
    if (!(value instanceof Map)) throw badField(name, "an object");
    return [...value]
      .filter(([, item]) => item !== null)
      .map(([key, item]) => [key, typeof item === "string" ? item : jsonText(item)]);
  }
}
