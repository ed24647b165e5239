import { Code } from "../codegen/code.ts";
import type { Needs } from "../plan/needs.ts";
import { inputsOf, keyWidth, type NodeOfKind, type NumberedNode, type PlanNode } from "../plan/nodes.ts";
import type { LaidOut, NodeLayout } from "../plan/stored-plan.ts";
import { holdsRowsBack, inputNeeds, keepsLeaders } from "../plan/traits.ts";
import { STORES_PER_SLOT } from "../planner/physical/layouts.ts";
import type { Clock } from "../time/clock.ts";
import { readExchange } from "./exchange.ts";
import { ExchangeOrder } from "./exchange-order.ts";
import { wireInlined } from "./inlined.ts";
import { assignWindows } from "./operators/assign-windows.ts";
import { wireBoundedJoin } from "./operators/bounded-join.ts";
import { wireForeignJoin, wireLatestVersion, wireSubscribe } from "./operators/foreign-key-join.ts";
import { wireAggregate } from "./operators/grouping.ts";
import { wireIdentify } from "./operators/identify.ts";
import { IndexJoin } from "./operators/index-join.ts";
import { Join } from "./operators/join.ts";
import { LookupJoin } from "./operators/lookup-join.ts";
import { Leaders } from "./operators/over/leaders.ts";
import { Over } from "./operators/over/over.ts";
import { StreamOver } from "./operators/over/stream-over.ts";
import { Process } from "./operators/process.ts";
import { wireRemember } from "./operators/remember.ts";
import { Sort } from "./operators/sort.ts";
import { StreamJoin } from "./operators/stream-join.ts";
import { wireTableJoin } from "./operators/table-join.ts";
import { TemporalFilter } from "./operators/temporal-filter.ts";
import { wireValues } from "./operators/values.ts";
import { wireScan } from "./scan.ts";
import { explodeStream, filterStream, projectStream, rekeyStream } from "./stream-steps.ts";
import { filterTable, projectTable, rekeyTable, toStream, unionTable } from "./table-steps.ts";
import type { TaskContext } from "./task-context.ts";
import type { Emit, Inline, Input, Operator, Wire, Wiring } from "./wiring.ts";

/** Scans and a stream's stateless steps run as generated code. */
function isFused({ kind, isTable }: PlanNode): boolean {
  return ["scan", "explode"].includes(kind) || (!isTable && ["union", "filter", "project", "rekey"].includes(kind));
}

const adding =
  <Node>(Class: new (...args: Parameters<Wire<Node>>) => Operator): Wire<Node> =>
  (node, needs, emit, wiring) =>
    wiring.addOperator(new Class(node, needs, emit, wiring));

/** A new kind of node fails to compile until it has an entry here. Exchanges and fused nodes need none. */
const WIRES: { [Kind in Exclude<PlanNode["kind"], "exchange" | "scan" | "explode">]: Wire<NodeOfKind<Kind>> } = {
  union: unionTable,
  identify: wireIdentify,
  filter: filterTable,
  project: projectTable,
  rekey: rekeyTable,
  toStream,
  inlined: wireInlined,
  remember: wireRemember,
  aggregate: wireAggregate,
  streamJoin: adding(StreamJoin),
  lookupJoin: adding(LookupJoin),
  tableJoin: wireTableJoin,
  join: adding(Join),
  indexJoin: adding(IndexJoin),
  values: wireValues,
  subscribe: wireSubscribe,
  foreignJoin: wireForeignJoin,
  latestVersion: wireLatestVersion,
  process: adding(Process),
  boundedJoin: wireBoundedJoin,
  over: (node, needs, emit, wiring) => adding(keepsLeaders(node) ? Leaders : Over)(node, needs, emit, wiring),
  streamOver: adding(StreamOver),
  windows: assignWindows,
  temporalFilter: adding(TemporalFilter),
  sort: adding(Sort),
};

/** The running form of one stage for one task: built from the consumer back to the inputs, so that it reads no more than it needs. */
export class Pipeline implements Wiring {
  readonly inputs: Input[] = [];
  /** Inputs first. */
  readonly operators: Operator[] = [];
  /** For each operator, how many of `inputs` come before it. A pull query reads those to their end, and then finishes it. */
  readonly inputsBefore = new Map<Operator, number>();
  /** For each topic that it writes, the operators on the way there. */
  readonly outputs: Operator[][] = [];
  /** The generated code, for EXPLAIN. */
  readonly sources: string[] = [];
  hasHeldClocks = false;
  /** The operators that hold rows back, inputs first. */
  private readonly holders: Operator[] = [];
  private readonly placedClocks = new Set<Clock>();
  private order: ExchangeOrder | undefined;

  constructor(
    private readonly layouts: LaidOut["layouts"],
    readonly context: TaskContext,
  ) {}

  layoutOf(node: NumberedNode): NodeLayout {
    return this.layouts[node.id];
  }

  store(node: NumberedNode, name: string, index = 0): number {
    const first = this.layoutOf(node).stores[name];
    if (first === undefined) throw new Error(`The stored plan gives its ${node.kind} no store for ${name}`);
    return first + index * STORES_PER_SLOT;
  }

  connect(node: NumberedNode, index: number, emit: Emit): void {
    this.toEmit(inputsOf(node)[index], this.layoutOf(node).reads[index], emit);
  }

  /** The plan fixes which columns are kept. Whether text may stay in a record's bytes depends on the sink's format. */
  connectBytes(node: NumberedNode, index: number, needs: Needs, emit: Emit): void {
    const [kept, asked] = [this.layoutOf(node).reads[index], inputNeeds(node, needs)[index]];
    const row = kept.row.map((use, column) => (use !== "skip" && asked.row[column] === "span" ? "span" : use));
    this.toEmit(inputsOf(node)[index], { ...kept, row }, emit);
  }

  addInput(input: Input): void {
    this.inputs.push(input);
  }

  addOperator(operator: Operator): void {
    this.operators.push(operator);
    this.outputs.at(-1)?.push(operator);
    this.inputsBefore.set(operator, this.inputs.length);
  }

  generate<Generated>(parameters: readonly string[], body: (code: Code) => void): Generated {
    const code = new Code();
    code.block(`return function (${parameters.join(", ")})`, () => body(code));
    this.sources.push(code.source.replace("return ", ""));
    return code.run();
  }

  toInline(node: PlanNode, needs: Needs, consumer: Inline): void {
    const inline: Inline = (code, flow) => {
      this.context.rowCounts?.count(code, node);
      consumer(code, flow);
    };
    // A scan counts its own rows, since a filter may pass some over before they get here.
    if (node.kind === "scan") wireScan(node, needs, consumer, this);
    else if (node.kind === "filter") filterStream(node, needs, inline, this);
    else if (node.kind === "project") projectStream(node, needs, inline, this);
    else if (node.kind === "rekey") rekeyStream(node, needs, inline, this);
    else if (node.kind === "explode") explodeStream(node, needs, inline, this);
    else if (node.kind === "union") for (const input of node.inputs) this.toInline(input, needs, inline);
    else this.wire(node, needs, this.asEmit(node, needs, inline));
  }

  toEmit(node: PlanNode, needs: Needs, emit: Emit): void {
    if (isFused(node)) this.toInline(node, needs, calling(emit, needs));
    else this.wire(node, needs, this.context.rowCounts?.counting(node, emit) ?? emit);
  }

  private wire(node: PlanNode, needs: Needs, emit: Emit): void {
    if (node.kind === "exchange") {
      readExchange(node, needs, emit, this, this.layoutOf(node).isOrdered ? this.sharedOrder() : undefined);
      return;
    }
    const { clocks } = this.context.time;
    const [firstClock, firstHolder] = [clocks.length, this.holders.length];
    (WIRES[node.kind as keyof typeof WIRES] as Wire<PlanNode>)(node, needs, emit, this);
    const below = this.holders.slice(firstHolder);
    // The clocks of the node's inputs have had their turn, so those that are left are its own.
    for (const clock of clocks.slice(firstClock)) {
      if (!this.placedClocks.has(clock) && below.length > 0) clock.holders = below;
      this.placedClocks.add(clock);
      this.hasHeldClocks ||= clock.holders !== undefined;
    }
    if (holdsRowsBack(node)) this.holders.push(this.operators.findLast((operator) => "heldFromMs" in operator) ?? {});
  }

  /** One for all the stage's ordered exchanges, so that their rows are in order among each other too. */
  private sharedOrder(): ExchangeOrder {
    if (!this.order) {
      this.order = new ExchangeOrder(this.context);
      this.operators.unshift(this.order);
    }
    this.outputs.at(-1)?.push(this.order);
    return this.order;
  }

  /** Lets an operator's output enter generated code. */
  private asEmit(node: PlanNode, needs: Needs, inline: Inline): Emit {
    return this.generate(["key", "before", "after", "time"], (code) => {
      const key = Array.from({ length: keyWidth(node) }, (_, index) =>
        needs.key[index] === "skip" ? "null" : code.local("key", `key[${index}]`),
      );
      const row = needs.row.map((use, index) =>
        use === "skip" ? "null" : code.local("column", `after && (after[${index}] ?? null)`),
      );
      inline(code, { key, row, hasValue: code.local("hasValue", "after !== null"), time: "time" });
    });
  }
}

/** Lets generated code call an operator. */
function calling(emit: Emit, needs: Needs): Inline {
  return (code, { key, row, hasValue, time }) => {
    const cells = row.map((cell, index) => (needs.row[index] === "skip" ? "null" : cell));
    code.line(
      `${code.constant(emit, "emit")}([${key.join(", ")}], null, ${hasValue} ? [${cells.join(", ")}] : null, ${time});`,
    );
  };
}
