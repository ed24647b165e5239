/** Decodes a text piece by piece; a call with no bytes ends it. `subject` names the input in errors. */
export function textDecoder(encoding = "utf-8", subject = "The input"): (bytes?: Uint8Array) => string {
  const decoder = new TextDecoder(encoding, { fatal: true });
  return (bytes) => {
    try {
      return decoder.decode(bytes, { stream: bytes !== undefined });
    } catch (cause) {
      const advice = "Name its encoding with --encoding, such as utf-16le or windows-1252.";
      throw new Error(`${subject} holds bytes that are not valid ${decoder.encoding}. ${advice}`, { cause });
    }
  };
}
