const char = String.fromCharCode;

/** Decodes UTF-8. Short ASCII, which most keys are, avoids the call into the runtime that costs more than the text. */
export function readText(bytes: Buffer, start: number, end: number): string {
  const length = end - start;
  if (length > 12) return bytes.toString("utf8", start, end);
  let bits = 0;
  for (let at = start; at < end; at++) bits |= bytes[at];
  if (bits >= 0x80) return bytes.toString("utf8", start, end);
  let text = "";
  let at = start;
  for (; at + 4 <= end; at += 4) text += char(bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]);
  if (end - at === 3) return text + char(bytes[at], bytes[at + 1], bytes[at + 2]);
  if (end - at === 2) return text + char(bytes[at], bytes[at + 1]);
  return at < end ? text + char(bytes[at]) : text;
}
