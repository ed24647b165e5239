/** SHOW PROPERTIES. */
import { HIDDEN, maskValue } from "../../connectors/secrets.ts";
import { KAFKA_CLIENT_PROPERTIES } from "../../log/kafka/settings.ts";
import { PROPERTIES } from "../properties.ts";
import type { World } from "../statements/world.ts";
import { byName, type Finding } from "./finding.ts";

/** ksqlDB lists these under `ksql.streams.`, and tools look for them there. */
const STREAMS_NAME = /^(auto\.offset|processing|commit|cache|statestore|bootstrap|num\.stream)\./;

/** Only a setting that we know can be known to hold no secret. */
export function shownValue(name: string, value: string): string {
  const isKnown = PROPERTIES.has(name) || KAFKA_CLIENT_PROPERTIES.includes(name);
  return isKnown ? maskValue(name, value) : HIDDEN;
}

function listedName(name: string): string {
  return STREAMS_NAME.test(name) ? `ksql.streams.${name}` : name;
}

export function showProperties({ settings, session }: World): Finding {
  const names = [...new Set([...PROPERTIES.keys(), ...settings.given.keys()])];
  const properties = names.map((name) => {
    const { level = session.properties.has(name) ? "QUERY" : "SERVER", default: usual } = PROPERTIES.get(name) ?? {};
    const value = settings.given.get(name) ?? usual;
    return {
      name: listedName(name),
      scope: "KSQL",
      value: value === undefined ? null : shownValue(name, value),
      editable: level === "QUERY",
      level,
    };
  });
  const fields = {
    properties: properties.sort(byName),
    overwrittenProperties: [...session.properties.keys()].map(listedName),
    defaultProperties: names.filter((name) => !settings.given.has(name)).map(listedName),
  };
  return { type: "properties", fields };
}
