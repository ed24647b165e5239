import type { NodeOfKind } from "../../planner/plan.ts";
import { GroupStore } from "../../state/group-store.ts";
import { Timers } from "../../state/timers.ts";
import { type KeyId, keyId } from "../../state/value-codec.ts";
import { ValueStore } from "../../state/value-store.ts";
import { DAY_MS } from "../../types/time.ts";
import type { Row } from "../../types/value.ts";
import { type Emit, type Needs, type Operator, storeOf, type Wiring } from "../change.ts";
import type { TaskContext } from "../task-context.ts";
import { Clock } from "./clock.ts";
import { hasNull } from "./grouping.ts";
import { Joiner } from "./joiner.ts";

/** How far an event may be out of order and still find the version of its time. */
const HISTORY_MS = DAY_MS;

/** A table's row followed by the time from which it holds. A deletion is the time alone. */
type Version = Row;

const sinceOf = (version: Version): number => version[version.length - 1] as number;

/**
 * Joins each event of a stream to a table's row as it was at the event's time.
 *
 * The table is read ahead of the stream and keeps versions, so the result does not depend on which arrived first.
 * An event from before the query's creation that is older than every version of its key joins the oldest.
 */
export class LookupJoin implements Operator {
  private readonly joiner: Joiner;
  private readonly context: TaskContext;
  private readonly latest: ValueStore<Version>;
  private readonly history: GroupStore<number, Version>;
  private readonly timers: Timers;
  private readonly clock: Clock;

  constructor(
    node: NodeOfKind<"lookupJoin">,
    needs: Needs,
    private readonly emit: Emit,
    wiring: Wiring,
  ) {
    const { context } = wiring;
    this.context = context;
    this.joiner = new Joiner(node, needs, wiring);
    this.latest = new ValueStore(context.state, storeOf(node, 0));
    this.history = new GroupStore(context.state, storeOf(node, 1));
    this.timers = new Timers(context.state, storeOf(node, 2));
    this.clock = new Clock(context, storeOf(node, 3));
    wiring.toEmit(node.right, { ...this.joiner.needs[1], isLookup: true }, (key, _before, row, time) =>
      this.update(key, row, time),
    );
    wiring.toEmit(node.left, this.joiner.passingNeeds, (key, _before, row, time) => this.lookUp(key, row, time));
  }

  advance(): void {
    this.timers.fire(this.clock.now, this.forget);
  }

  flush(): void {
    this.advance();
    this.clock.flush();
  }

  private lookUp(key: Row, row: Row | null, time: number): void {
    const { joiner, context } = this;
    if (row === null) {
      context.drop("null-value", "a record with no value cannot be joined");
      return;
    }
    this.clock.observe(time);
    const isKeyed = !hasNull(key);
    const version = isKeyed ? this.versionAt(keyId(key), time) : undefined;
    const joined = version !== undefined && version.length > 1 ? joiner.match(row, version, key) : null;
    if (joined === null) context.drop(isKeyed ? "no-match" : "null-key", "the table has no row for the record's key");
    if (joined !== null || joiner.isOuter[0]) this.emit(key, null, joined ?? joiner.alone(0, row, key), time);
  }

  private versionAt(id: KeyId, time: number): Version | undefined {
    const latest = this.latest.get(id);
    if (latest === undefined || sinceOf(latest) <= time) return latest;
    const older = this.history.group(id);
    const current = older?.below(time + 1)?.value;
    // A version that was forgotten, or compacted away, may have been the one.
    const isHistory = time < Math.max(this.context.createdAtMs, this.clock.now - HISTORY_MS);
    return current ?? (isHistory ? (older?.first()?.value ?? latest) : undefined);
  }

  /** The table's own order decides: a change replaces every version from its time on. */
  private update(key: Row, row: Row | null, time: number): void {
    const id = keyId(key);
    if (row === null && this.latest.get(id) === undefined) return;
    const former = this.latest.swap(id, row === null ? [time] : [...row, time]);
    if (former === undefined) return;
    if (sinceOf(former) < time) this.history.put(id, sinceOf(former), former);
    else
      for (const version of this.history.group(id)?.between(time, Number.POSITIVE_INFINITY) ?? [])
        this.history.delete(version);
    this.timers.set(time + HISTORY_MS, key);
  }

  /** Deletes what no event within the history's reach can join. */
  private readonly forget = (dueMs: number, key: Row): void => {
    const id = keyId(key);
    const horizon = dueMs - HISTORY_MS;
    const [latest, older] = [this.latest.get(id), this.history.group(id)];
    if (latest === undefined) return;
    const keptFrom = sinceOf(latest) <= horizon ? sinceOf(latest) : (older?.below(horizon + 1)?.key ?? 0);
    for (const version of older?.between(0, keptFrom) ?? []) this.history.delete(version);
    if (latest.length === 1 && sinceOf(latest) <= horizon) this.latest.swap(id, undefined);
  };
}
