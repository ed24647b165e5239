/** What a column says about time and place, found by following it back to where it was made. */
import { scanColumns } from "../../plan/catalog.ts";
import { columnsRead, type Expr } from "../../plan/expr.ts";
import { inputsOf, isJoin, type PlanNode } from "../../plan/nodes.ts";

type Origin = Readonly<{ node: PlanNode; index: number }>;

/** A window's bound. Its rows stop changing once event time is `settlesAfterMs` past its end. */
export type WindowBound = Readonly<{ isStart: boolean; sizeMs: number; isTumbling: boolean; settlesAfterMs: number }>;

/** Follows copies, and conversions between TIMESTAMP and milliseconds, through steps that keep each row's time. */
function originsOf(node: PlanNode, expr: Expr): Origin[] {
  if (expr.kind === "call" && ["FROM_UNIXTIME", "UNIX_TIMESTAMP"].includes(expr.name) && expr.args.length === 1)
    return originsOf(node, expr.args[0]);
  if (expr.kind !== "column" || expr.index >= node.columns.length) return [{ node, index: -1 }];
  const own = [{ node, index: expr.index }];
  switch (node.kind) {
    case "project":
      return originsOf(node.input, node.exprs[expr.index]);
    case "union":
      return node.inputs.flatMap((input) => originsOf(input, expr));
    case "lookupJoin":
    case "indexJoin":
      return expr.index < node.left.columns.length ? originsOf(node.left, expr) : own;
    case "filter":
    case "rekey":
    case "exchange":
    case "remember":
    case "explode":
    case "windows":
    case "streamOver":
      return expr.index < node.input.columns.length ? originsOf(node.input, expr) : own;
    default:
      return own;
  }
}

/** Whether `expr`, over the rows of the stream `node`, is each row's event time. */
export function isEventTime(node: PlanNode, expr: Expr): boolean {
  const isRowTime = ({ node: scan, index }: Origin): boolean => {
    if (scan.kind !== "scan" || index < 0) return false;
    const { name, role, type } = scanColumns(scan.layout)[index];
    const { timestamp } = scan.layout;
    if (role === "pseudo") return name === "ROWTIME";
    return (
      name === timestamp?.column &&
      !timestamp.expr &&
      !timestamp.unit &&
      (type.kind === "BIGINT" || type.kind === "TIMESTAMP")
    );
  };
  return !node.isTable && originsOf(node, expr).every(isRowTime);
}

/** If `expr` is a bound of the time window that each row of the table `node` belongs to, and that window closes. */
export function windowBoundOf(node: PlanNode, expr: Expr): WindowBound | undefined {
  const [origin, ...others] = originsOf(node, expr);
  const { node: maker, index } = origin;
  if (others.length > 0 || index < 0 || !maker.isTable || !maker.window || maker.window.type === "SESSION")
    return undefined;
  const { name } = maker.columns[index];
  const { sizeMs, type } = maker.window;
  let settlesAfterMs: number | undefined;
  if (maker.kind === "scan" && !maker.layout.timestamp && scanColumns(maker.layout)[index].role === "window")
    settlesAfterMs = maker.settlesAfterMs;
  if (maker.kind === "aggregate" && index >= maker.columns.length - 2) settlesAfterMs = maker.grouping?.graceMs;
  if (settlesAfterMs === undefined) return undefined;
  return { isStart: name === "WINDOWSTART", sizeMs, isTumbling: type === "TUMBLING", settlesAfterMs };
}

/** Whether an outer join may have made `expr` NULL since the rows of `node` were last shuffled or grouped. */
export function mayBePadded(node: PlanNode, expr: Expr): boolean {
  return [...columnsRead([expr])].some((index) => isPadded(node, index));
}

function isPadded(node: PlanNode, index: number): boolean {
  if (node.kind === "project") return mayBePadded(node.input, node.exprs[index]);
  if (node.kind === "exchange" || node.kind === "aggregate") return false;
  if (!isJoin(node)) return inputsOf(node).some((input) => index < input.columns.length && isPadded(input, index));
  const { left, right, type } = node;
  const inRight = index - left.columns.length;
  if (inRight < 0) return type === "RIGHT" || type === "FULL" || isPadded(left, index);
  return inRight < right.columns.length && (type === "LEFT" || type === "FULL" || isPadded(right, inRight));
}
