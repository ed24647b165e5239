import { Code } from "../codegen/code.ts";
import { keyWidth, type PlanNode } from "../planner/plan.ts";
import type { Emit, Input, Needs, Operator, Step, Wiring } from "./change.ts";
import { exchangeNeeds, readExchange } from "./exchange.ts";
import { wireBoundedJoin, wireSort } from "./operators/bounded.ts";
import { wireForeignJoin, wireLatestVersion, wireSubscribe } from "./operators/foreign-key-join.ts";
import { wireAggregate } from "./operators/grouping.ts";
import { LookupJoin } from "./operators/lookup-join.ts";
import { Process } from "./operators/process.ts";
import { StreamJoin } from "./operators/stream-join.ts";
import { wireTableJoin } from "./operators/table-join.ts";
import { wireScan } from "./scan.ts";
import { explodeStream, filterStream, projectStream, rekeyStream } from "./stream-steps.ts";
import { filterTable, projectTable, rekeyTable, remember, toStream } from "./table-steps.ts";
import type { TaskContext } from "./task-context.ts";

/** The running form of one stage for one task: built from the consumer back to the inputs, so that it reads no more than it needs. */
export class Pipeline implements Wiring {
  readonly inputs: Input[] = [];
  /** Inputs first. */
  readonly operators: Operator[] = [];
  /** What this stage needs of each repartition topic that it reads, by the exchange's id. */
  readonly exchanges = new Map<number, Needs>();
  /** The generated code, for EXPLAIN. */
  readonly sources: string[] = [];

  constructor(readonly context: TaskContext) {}

  addInput(input: Input): void {
    this.inputs.push(input);
  }

  addOperator(operator: Operator): void {
    this.operators.push(operator);
  }

  generate<Generated>(parameters: readonly string[], body: (code: Code) => void): Generated {
    const code = new Code();
    code.block(`return function (${parameters.join(", ")})`, () => body(code));
    this.sources.push(code.source.replace("return ", ""));
    return code.run();
  }

  toStep(node: PlanNode, needs: Needs, step: Step): void {
    if (node.kind === "scan") wireScan(node, needs, step, this);
    else if (node.kind === "filter") filterStream(node, needs, step, this);
    else if (node.kind === "project") projectStream(node, needs, step, this);
    else if (node.kind === "rekey") rekeyStream(node, needs, step, this);
    else if (node.kind === "explode") explodeStream(node, needs, step, this);
    else if (node.kind === "union") for (const input of node.inputs) this.toStep(input, needs, step);
    else this.toEmit(node, needs, this.asEmit(node, needs, step));
  }

  toEmit(node: PlanNode, needs: Needs, emit: Emit): void {
    this.connector(node)(needs, emit);
  }

  /** No default branch: a new kind of node fails to compile here until it is handled. */
  private connector(node: PlanNode): (needs: Needs, emit: Emit) => void {
    const fused = (needs: Needs, emit: Emit): void => this.toStep(node, needs, asStep(needs, emit));
    const by =
      <Node>(wire: (node: Node, needs: Needs, emit: Emit, wiring: Wiring) => void, typed: Node) =>
      (needs: Needs, emit: Emit): void =>
        wire(typed, needs, emit, this);
    switch (node.kind) {
      case "scan":
      case "explode":
      case "union":
        return fused;
      case "filter":
        return node.isTable ? by(filterTable, node) : fused;
      case "project":
        return node.isTable ? by(projectTable, node) : fused;
      case "rekey":
        return node.isTable ? by(rekeyTable, node) : fused;
      case "toStream":
        return by(toStream, node);
      case "remember":
        return by(remember, node);
      case "exchange":
        return (needs, emit) => {
          this.exchanges.set(node.id, exchangeNeeds(node, needs));
          readExchange(node, needs, emit, this);
        };
      case "aggregate":
        return by(wireAggregate, node);
      case "streamJoin":
        return (needs, emit) => this.addOperator(new StreamJoin(node, needs, emit, this));
      case "lookupJoin":
        return (needs, emit) => this.addOperator(new LookupJoin(node, needs, emit, this));
      case "tableJoin":
        return by(wireTableJoin, node);
      case "subscribe":
        return by(wireSubscribe, node);
      case "foreignJoin":
        return by(wireForeignJoin, node);
      case "latestVersion":
        return by(wireLatestVersion, node);
      case "process":
        return (_needs, emit) => this.addOperator(new Process(node, emit, this));
      case "boundedJoin":
        return by(wireBoundedJoin, node);
      case "sort":
        return by(wireSort, node);
    }
  }

  /** Lets an operator's output enter generated code. */
  private asEmit(node: PlanNode, needs: Needs, step: Step): Emit {
    return this.generate(["key", "before", "after", "time"], (code) => {
      const key = Array.from({ length: keyWidth(node) }, (_, index) =>
        needs.key[index] === "skip" ? "null" : code.local("key", `key[${index}]`),
      );
      const row = needs.row.map((use, index) =>
        use === "skip" ? "null" : code.local("column", `after && (after[${index}] ?? null)`),
      );
      step(code, { key, row, hasValue: code.local("hasValue", "after !== null"), time: "time" });
    });
  }
}

/** Lets generated code call an operator. */
function asStep(needs: Needs, emit: Emit): Step {
  return (code, { key, row, hasValue, time }) => {
    const cells = row.map((cell, index) => (needs.row[index] === "skip" ? "null" : cell));
    code.line(
      `${code.constant(emit, "emit")}([${key.join(", ")}], null, ${hasValue} ? [${cells.join(", ")}] : null, ${time});`,
    );
  };
}
