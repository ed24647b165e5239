/** Up to this many bytes, a call into the runtime costs more than the text. */
const SHORT_TEXT = 24;

type AsciiReader = (bytes: Buffer, start: number) => string | undefined;

/** One `fromCharCode` call with a fixed number of arguments makes a flat string with no intermediate one. */
function asciiReader(length: number): AsciiReader {
  const units = Array.from({ length }, (_, index) => `unit${index}`);
  const loads = units.map((unit, index) => `const ${unit} = bytes[start + ${index}];`).join("\n");
  const result = `(${[0, ...units].join(" | ")}) < 0x80 ? String.fromCharCode(${units.join(", ")}) : undefined`;
  return new Function("bytes", "start", `${loads}\nreturn ${result};`) as AsciiReader;
}

const ASCII_READERS = Array.from({ length: SHORT_TEXT + 1 }, (_, length) => asciiReader(length));

/** Decodes UTF-8, fastest for the short ASCII that most keys are. */
export function readText(bytes: Buffer, start: number, end: number): string {
  const ascii = end - start <= SHORT_TEXT ? ASCII_READERS[end - start]?.(bytes, start) : undefined;
  return ascii ?? bytes.toString(undefined, start, end);
}
