import { type Integer, integer, ValueError } from "../../types/value.ts";
import { truncated, WireReader } from "../binary/wire-reader.ts";
import { WIRE } from "./scalars.ts";

/** Has a method named after each numeric scalar. As in ksqlDB, an unsigned 64-bit number above BIGINT's range is negative. */
export class ProtoReader extends WireReader {
  /** A tag or a length. */
  size(): number {
    const value = this.varint();
    return typeof value === "number" ? value : truncated();
  }

  /** Narrows `end` to the length-prefixed value that starts here, and gives the old `end` to be put back. */
  enter(): number {
    const outer = this.end;
    const start = this.advance(this.size());
    this.end = this.at;
    this.at = start;
    return outer;
  }

  /** Passes over the value of a field that is not wanted. A group's fields are only counted, so nesting costs nothing. */
  skip(firstTag: number): void {
    for (let tag = firstTag, groups = 0; ; tag = this.size()) {
      const wire = tag < 8 ? -1 : tag & 7;
      if (wire === WIRE.varint) this.skipVarint();
      else if (wire === WIRE.sized) this.advance(this.size());
      else if (wire === WIRE.fixed64) this.advance(8);
      else if (wire === WIRE.fixed32) this.advance(4);
      else if (wire === WIRE.startGroup) groups++;
      else if (wire === WIRE.endGroup && groups > 0) groups--;
      else throw new ValueError("the record has an invalid Protobuf tag");
      if (groups === 0) return;
    }
  }

  bool(): boolean {
    return this.varint() !== 0;
  }

  int32(): number {
    const value = this.varint();
    return typeof value === "number" ? value | 0 : Number(BigInt.asIntN(32, value));
  }

  uint32(): number {
    return this.int32() >>> 0;
  }

  sint32(): number {
    return this.zigzag32();
  }

  int64(): Integer {
    const value = this.varint();
    return typeof value === "number" ? value : integer(BigInt.asIntN(64, value));
  }

  uint64(): Integer {
    return this.int64();
  }

  sint64(): Integer {
    return this.zigzag();
  }

  fixed32(): number {
    return this.bytes.readUInt32LE(this.advance(4));
  }

  sfixed32(): number {
    return this.bytes.readInt32LE(this.advance(4));
  }

  fixed64(): Integer {
    return integer(this.bytes.readBigInt64LE(this.advance(8)));
  }

  sfixed64(): Integer {
    return this.fixed64();
  }

  /** A number that the enum does not name is given as text. */
  symbol(names: ReadonlyMap<number, string>): string {
    const number = this.int32();
    return names.get(number) ?? String(number);
  }
}
