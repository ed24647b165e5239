import type { Needs } from "../../plan/needs.ts";
import type { NodeOfKind, PlanNode } from "../../plan/nodes.ts";
import type { Member } from "../../state/group.ts";
import { GroupStore } from "../../state/group-store.ts";
import { type KeyId, keyId } from "../../state/value-codec.ts";
import { type Row, type Value, valuesEqual } from "../../types/value.ts";
import type { TaskContext } from "../task-context.ts";
import { type Emit, hasNull, type Operator, type Wiring } from "../wiring.ts";
import { Backlog, type PausableTake } from "./backlog.ts";
import { type Event, EventRows } from "./event-rows.ts";
import { connectIdentities, Identities } from "./identify.ts";
import { JoinResults, joinKeyReader } from "./join-results.ts";
import { Joiner, type Side } from "./joiner.ts";
import { WindowExpiry } from "./window-expiry.ts";

/** `matches` counts the rows of the other side that it is paired with, on a side that gives a result without any. */
type Kept = [row: Row, time: number, matches: number];
const [ROW, MATCHES] = [0, 2] as const;

/** How far a change had got when it paused: the other side's last row that it met, or next run, and its matches until then. */
type Progress = [reached: Row | number | null, matches: number];

const NO_IDENTITY: Row = [];

const onlyAdds = (input: PlanNode): boolean => !(input.kind === "identify" ? input.input : input).isTable;

/** Gives its identity to each of the events that has none yet, and says whether there was any. */
function identify(events: readonly Event[], joinKey: Row, identities: Identities): boolean {
  const waiting = events.filter(({ key }) => key[0] === null);
  for (const { key, value } of waiting) {
    const [row] = value;
    key[0] = row[row.length - 1] = identities.count(identities.digestOf(joinKey, row), 1);
  }
  return waiting.length > 0;
}

/** One input's change to one row. */
type Change = Readonly<{
  side: Side;
  joinKey: Row;
  id: KeyId;
  segment: number;
  identity: Row;
  before: Row | null;
  after: Row | null;
  time: number;
}>;

/**
 * Joins any number of rows to any number, and keeps the result up to date as either side changes.
 *
 * Invariant: a row's `matches` is the number of pairs that it is in, so its padded result comes and goes without a
 * search. A change is stored only once it has met every row of the other side, so it can pause among them.
 * State: each side's rows, in one group for each join key, or in `EventRows` if they never change. Where windows
 * expire, each has a segment.
 */
export class Join implements Operator {
  private readonly context: TaskContext;
  private readonly joiner: Joiner;
  private readonly sides: GroupStore<Row, Kept>[];
  private readonly events: (EventRows | undefined)[];
  /** By side, for events that get their identity only once the other side has their join key. */
  private readonly identities: (Identities | undefined)[] = [undefined, undefined];
  private readonly backlog: Backlog;
  private readonly results: JoinResults;
  private readonly joinKeyOf: (key: Row) => Row;
  private readonly expiry: WindowExpiry | undefined;
  private readonly isMark: boolean;
  /** By side: whether a row with no match gives a result. */
  private readonly standsAlone: readonly boolean[];

  constructor(
    private readonly node: NodeOfKind<"join">,
    needs: Needs,
    emit: Emit,
    wiring: Wiring,
  ) {
    this.context = wiring.context;
    this.joiner = new Joiner(node, needs, wiring);
    this.results = new JoinResults(node, emit);
    this.joinKeyOf = joinKeyReader(node);
    this.isMark = node.type === "MARK";
    this.standsAlone = [this.isMark || this.joiner.isOuter[0], this.joiner.isOuter[1]];
    this.sides = [0, 1].map((side) => new GroupStore(this.context.state, wiring.store(node, "rows", side)));
    this.events = [node.left, node.right].map((input, side) => {
      if (!onlyAdds(input) || this.standsAlone[side] || this.isMark) return undefined;
      const stores = [0, 1].map((index) => wiring.store(node, "runs", 2 * side + index));
      return new EventRows(this.context.state, stores, wiring.layoutOf(node).reads[side].row);
    });
    this.backlog = new Backlog(this.context, wiring.store(node, "backlog"), this.take);
    const { expiry } = node;
    const expiresAtMs = ([bound]: Row): number => (bound as number) + (expiry?.afterMs ?? 0);
    this.expiry =
      expiry && new WindowExpiry((index) => wiring.store(node, "expiry", index), 2, expiresAtMs, this.forget, wiring);
    for (const [side, input] of [node.left, node.right].entries()) {
      const take = this.backlog.emitFor(side);
      if (input.kind !== "identify" || !this.events[side]) {
        wiring.connectBytes(node, side, needs, take);
        continue;
      }
      // An identity costs a digest and an entry, and an event that never meets a row shows none.
      const isAlone = (key: Row): boolean =>
        this.backlog.isEmpty && this.sides[1 - side].group(keyId(this.joinKeyOf(key)))?.first() === undefined;
      const identities = new Identities(input, wiring);
      this.identities[side] = identities;
      connectIdentities(input, identities, this.context.rowCounts?.counting(input, take) ?? take, wiring, isAlone);
    }
  }

  advance(): void {
    if (this.backlog.resume()) this.expiry?.advance();
  }

  flush(): void {
    if (this.backlog.isEmpty) this.expiry?.flush();
  }

  /** If it has to pause, it sets the timer again. */
  private readonly forget = (window: Row): void => {
    if (!this.sides.every((side) => side.dropSegment(window[0] as number))) this.expiry?.note(0, window, 0, true);
  };

  private readonly take: PausableTake = (input, key, _before, after, time, from) => {
    const side = input as Side;
    const { node } = this;
    const joinKey = this.joinKeyOf(key);
    const mayMatch = !hasNull(joinKey);
    if (!node.isTable && !after) this.context.drop("null-value", "a record with no value cannot be joined");
    else if (!node.isTable && !mayMatch) this.context.drop("null-key", "the join key is NULL");
    if (!mayMatch && !this.standsAlone[side]) return undefined;
    const [id, store, events] = [keyId(joinKey), this.sides[side], this.events[side]];
    const segment = node.expiry === undefined ? 0 : Math.max(0, joinKey[node.expiry.keyPart] as number);
    const identity = node.identities[side].length === 0 ? NO_IDENTITY : node.identities[side].map((part) => key[part]);
    const member = events === undefined ? store.group(id, segment)?.get(identity) : undefined;
    const before = member?.value[ROW] ?? null;
    if (valuesEqual(before, after)) return undefined;
    this.expiry?.note(side, [segment], time, !store.hasSegment(segment));
    const change: Change = { side, joinKey, id, segment, identity, before, after, time };

    const wasAlone = member !== undefined && (this.isMark || member.value[MATCHES] === 0);
    if (from === null && wasAlone && this.standsAlone[side]) this.emitAlone(change, member.value[MATCHES], false);
    const matches = mayMatch ? this.meetOthers(change, from as Progress | null) : 0;
    if (typeof matches === "number") {
      if (after && this.standsAlone[side] && (this.isMark || matches === 0)) this.emitAlone(change, matches, true);
      if (!after) store.delete(member as Member<Row, Kept>);
      else if (events) events.add(joinKey, id, identity, after, time);
      else if (member) store.update(member, [after, time, matches]);
      else store.add(id, identity, [after, time, matches], segment);
    }
    this.results.finish();
    return typeof matches === "number" ? undefined : (matches as Value);
  };

  /** This and the next give the number of the new row's matches, or how far it got. */
  private meetOthers(change: Change, from: Progress | null): number | Progress {
    const { side, id, segment } = change;
    const events = this.events[1 - side];
    if (events !== undefined) return this.meetEvents(change, events, from);
    const others = this.sides[1 - side].group(id, segment);
    // With no further condition, all that matters to a mark is whether the right side has any row. So it counts as one.
    if (this.isMark && !this.node.condition) {
      if (side === 0) return others?.first() ? 1 : 0;
      if (this.hasCompany(change)) return 0;
    }
    let reached = from?.[0] ?? null;
    let matches = from?.[1] ?? 0;
    for (let other = reached ? others?.above(reached) : others?.first(); other; other = others?.above(other.key)) {
      if (!this.context.state.pace.step()) return [reached, matches];
      if (this.meet(change, other)) matches++;
      reached = other.key;
    }
    return matches;
  }

  private meetEvents(change: Change, others: EventRows, from: Progress | null): number | Progress {
    const { pace } = this.context.state;
    const identities = this.identities[1 - change.side];
    let matches = from?.[1] ?? 0;
    for (let run = (from?.[0] as number | undefined) ?? 0; ; run++) {
      const events = others.read(change.joinKey, change.id, run);
      if (events === undefined) return matches;
      if (!pace.step()) return [run, matches];
      if (identities && identify(events, change.joinKey, identities))
        others.rewrite(change.joinKey, change.id, run, events);
      for (const event of events) if (this.meet(change, event)) matches++;
      pace.spend(events.length - 1);
    }
  }

  private hasCompany({ side, id, segment, identity }: Change): boolean {
    const group = this.sides[side].group(id, segment);
    const first = group?.first();
    return first !== undefined && (!valuesEqual(first.key, identity) || group?.above(identity) !== undefined);
  }

  /** Emits what the change means for one row of the other side. Gives whether the two match now. */
  private meet({ side, joinKey, identity, before, after, time }: Change, other: Member<Row, Kept> | Event): boolean {
    const { joiner, results } = this;
    const [row, otherTime, former] = other.value;
    const was = before && (side === 0 ? joiner.match(before, row, joinKey) : joiner.match(row, before, joinKey));
    const is = after && (side === 0 ? joiner.match(after, row, joinKey) : joiner.match(row, after, joinKey));
    if (!was && !is) return false;
    const at = Math.max(time, otherTime);
    const matches = this.standsAlone[1 - side] ? former + (is ? 1 : 0) - (was ? 1 : 0) : former;
    const flips = (former === 0) !== (matches === 0);
    if (matches !== former) this.sides[1 - side].update(other as Member<Row, Kept>, [row, otherTime, matches]);
    const otherKey = flips ? results.keyOf(joinKey, (1 - side) as Side, other.key, null) : joinKey;
    if (this.isMark) {
      if (flips) results.emit(otherKey, joiner.marked(row, former > 0), joiner.marked(row, matches > 0), at);
      return is !== null;
    }
    const padded = flips ? joiner.alone((1 - side) as Side, row, joinKey) : null;
    if (padded && is) results.emit(otherKey, padded, null, at);
    results.emit(results.keyOf(joinKey, side, identity, other.key), was, is, at);
    if (padded && !is) results.emit(otherKey, null, padded, at);
    return is !== null;
  }

  /** Adds or retracts the result that the changed row has by itself. */
  private emitAlone({ side, joinKey, identity, before, after, time }: Change, matches: number, adds: boolean): void {
    const own = (adds ? after : before) as Row;
    const row = this.isMark ? this.joiner.marked(own, matches > 0) : this.joiner.alone(side, own, joinKey);
    this.results.emit(this.results.keyOf(joinKey, side, identity, null), adds ? null : row, adds ? row : null, time);
  }
}
