import { RequestError } from "../engine/errors.ts";
import { HTTP_ERROR } from "./error-replies.ts";
import type { RequestHead } from "./transport/exchange.ts";

export const MEDIA = {
  json: "application/json",
  v1: "application/vnd.ksql.v1+json",
  delimited: "application/vnd.ksqlapi.delimited.v1",
} as const;

/** The type that the client likes best among `offered`, whose first answers a wildcard. Undefined with no `Accept`. */
export function negotiate<Type extends string>({ headers }: RequestHead, offered: readonly Type[]): Type | undefined {
  if (!headers.accept) return undefined;
  const wanted = headers.accept
    .toLowerCase()
    .split(",")
    .map((item) => ({ type: item.split(";")[0].trim(), weight: Number(/;\s*q=([\d.]+)/.exec(item)?.[1] ?? 1) }))
    .filter(({ weight }) => weight > 0)
    .sort((left, right) => right.weight - left.weight);
  for (const { type } of wanted) {
    if (type === "*/*" || type === "application/*") return offered[0];
    if (offered.includes(type as Type)) return type as Type;
  }
  throw new RequestError(HTTP_ERROR.notAcceptable, `Accept must allow one of ${offered.join(", ")}`);
}
