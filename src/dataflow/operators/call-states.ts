/** What a group stores for an aggregate call that a single value cannot hold. */
import type { AggregateBody, Fold } from "../../functions/declare.ts";
import { GroupStore } from "../../state/group-store.ts";
import type { TaskState } from "../../state/task-state.ts";
import { asStored, type KeyId, keyId } from "../../state/value-codec.ts";
import { type Row, type Value, valuesEqual } from "../../types/value.ts";

/** Maps have no order, so a value that holds one is known by its bytes. */
export const sortable = (value: Value, hasMap: boolean): Value => (hasMap ? asStored(keyId([value])) : value);

/** The distinct values of one call, per group, each with the number of rows that have it if rows can be taken back. */
export class DistinctValues extends GroupStore<Value, number> {
  constructor(
    state: TaskState,
    store: number,
    private readonly hasMap: boolean,
    private readonly ofDistinct: NonNullable<AggregateBody["ofDistinct"]>,
    private readonly mayRetract: boolean,
  ) {
    super(state, store, true);
  }

  count(value: Value, rows: number, id: KeyId, segment: number): void {
    this.countKey(sortable(value, this.hasMap), rows, id, segment);
  }

  countKey(key: Value, rows: number, id: KeyId, segment: number): void {
    const member = this.group(id, segment)?.get(key);
    if (member === undefined) {
      if (rows > 0) this.add(id, key, rows, segment);
    } else if (member.value + rows <= 0) this.delete(member);
    else if (this.mayRetract) this.update(member, member.value + rows);
  }

  result(id: KeyId, segment: number): Value {
    const group = this.group(id, segment);
    return this.ofDistinct({
      size: group?.size ?? 0,
      least: () => group?.first()?.key ?? null,
      greatest: () => group?.last()?.key ?? null,
    });
  }
}

const [BY_ARGUMENTS, BY_ARRIVAL] = [0, 1];

/** A fold's state in a list of one, or null if it must be made again from the group's rows. */
type Folded = [state: Value] | null;

/**
 * Lets a fold that cannot take a row back aggregate a table: it keeps the arguments of each row, and folds them again,
 * in the order of their arrival, when the result is next wanted. So a retraction costs time in proportion to its group.
 *
 * Each row is two members: [BY_ARGUMENTS, arguments, arrival] to find it, and [BY_ARRIVAL, arrival] for the order.
 */
export class RefoldedRows extends GroupStore<Row, Row | null> {
  constructor(
    state: TaskState,
    store: number,
    private readonly hasMap: boolean,
    private readonly fold: Fold,
  ) {
    super(state, store);
  }

  addRow(folded: Folded, args: Row, id: KeyId): Folded {
    const arrival = ((this.group(id)?.last()?.key[1] as number | undefined) ?? 0) + 1;
    this.add(id, [BY_ARGUMENTS, sortable(args, this.hasMap), arrival], null);
    this.add(id, [BY_ARRIVAL, arrival], args);
    return folded && [this.fold.add(folded[0], ...args)];
  }

  removeRow(folded: Folded, args: Row, id: KeyId): Folded {
    const sought = sortable(args, this.hasMap);
    const found = this.group(id)?.above([BY_ARGUMENTS, sought]);
    if (found?.key[0] !== BY_ARGUMENTS || !valuesEqual(found.key[1], sought)) return folded;
    const row = this.group(id)?.get([BY_ARRIVAL, found.key[2]]);
    this.delete(found);
    if (row) this.delete(row);
    return null;
  }

  refolded(folded: Folded, id: KeyId): [state: Value] {
    if (folded) return folded;
    const group = this.group(id);
    let state = this.fold.initial();
    for (let row = group?.above([BY_ARRIVAL]); row; row = group?.above(row.key))
      state = this.fold.add(state, ...(row.value as Row));
    return [state];
  }
}
