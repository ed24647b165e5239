import { appendFileSync, readFileSync, writeFileSync } from "node:fs";

/** The file's first line. Each further line is one entry, as a JSON string. */
const HEADER = '{"freshetHistory":1}';
const MAX_ENTRIES = 1000;

/** A variable may hold a connector's password, and a mistyped statement still holds its secrets, hence so broad. */
const MAY_HOLD_SECRET = [
  /\b(create|replace)\s+((source|sink)\b(?!\s+(stream|table)\b)|connector\b)/i,
  /\bconnector(\.class|\s[^;]*\bwith)\b/i,
  /\bdefine\s/i,
  /(passw|secret|token|credential|jaas|authorization|user\.info|(api|access|private).?key)[\w.-]{0,40}['"`’”]?\s*=/i,
  /:\/\/[^\s/@]{1,500}@/,
];

export function mayHoldSecret(input: string): boolean {
  return MAY_HOLD_SECRET.some((pattern) => pattern.test(input));
}

function entryOf(line: string): string[] {
  try {
    const entry: unknown = JSON.parse(line);
    return typeof entry === "string" ? [entry] : [];
  } catch {
    return [];
  }
}

/** What was typed, oldest first. Input that may hold a secret, or starts with a space, is kept for this run only. */
export class History {
  readonly entries: string[] = [];

  /** With no path, or once the file has failed, nothing is saved. */
  constructor(
    private path: string | undefined,
    private readonly warn: (message: string) => void,
  ) {
    this.withFile((file) => {
      append(file, "");
      const saved = readFileSync(file, "utf8");
      if (saved && !saved.startsWith(`${HEADER}\n`)) throw new Error(`${file} is not a history file of this version`);
      const lines = saved.split("\n").slice(1, -1);
      const kept = lines.slice(-MAX_ENTRIES);
      this.entries.push(...kept.flatMap(entryOf));
      if (!saved || lines.length > 2 * MAX_ENTRIES) writeFileSync(file, `${[HEADER, ...kept].join("\n")}\n`);
    });
  }

  add(input: string): void {
    const entry = input.trim();
    if (!entry || entry === this.entries.at(-1)) return;
    this.entries.push(entry);
    if (!input.startsWith(" ") && !mayHoldSecret(entry))
      this.withFile((file) => append(file, `${JSON.stringify(entry)}\n`));
  }

  private withFile(work: (file: string) => void): void {
    try {
      if (this.path) work(this.path);
    } catch (error) {
      this.path = undefined;
      this.warn(`The history will not be saved: ${(error as Error).message}`);
    }
  }
}

/** Creates the file if need be, for its owner alone. */
function append(file: string, text: string): void {
  appendFileSync(file, text, { mode: 0o600 });
}
