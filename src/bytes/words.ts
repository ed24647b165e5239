/** A view of the same memory. Making one costs as much as reading a short record, so callers keep it. */
export function wordsOf(bytes: Buffer): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}
