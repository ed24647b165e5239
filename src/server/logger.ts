import { pino } from "pino";
import { maskStatement, withoutSecrets } from "../connectors/secrets.ts";
import type { Logger } from "../engine/configuration.ts";
import type { Settings } from "../engine/settings.ts";

type Output = Readonly<{ isTTY?: boolean; write(text: string): unknown }>;

function readable(line: string): string {
  const { level, time, msg, ...fields } = JSON.parse(line);
  const details = Object.entries(fields).map(([name, value]) => ` ${name}=${JSON.stringify(value)}`);
  const text = `${time.slice(11, 23)} ${level.toUpperCase().padEnd(5)} ${msg}${details.join("")}`;
  return `${text.replace(/[^\P{Cc}\n]/gu, " ")}\n`;
}

/** One JSON object a line, or plain lines on a terminal. No secret of the settings or of a statement gets through. */
export function openLogger(settings: Settings, output: Output): Logger {
  const log = pino(
    {
      level: settings.word("freshet.log.level"),
      base: null,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
    },
    { write: (line) => output.write(output.isTTY ? readable(line) : line) },
  );
  const masked = (_: string, value: unknown): unknown =>
    typeof value === "string" ? withoutSecrets(maskStatement(value), settings.given) : value;
  const at = (level: keyof Logger) => (fields: object, message: string) =>
    log[level]({ ...JSON.parse(JSON.stringify(fields, masked)), msg: masked("", message) });
  return { info: at("info"), warn: at("warn"), error: at("error") };
}
