import type { ReactNode } from "react";

const [LEAST_PERCENT, MOST_PERCENT, STEP_PERCENT] = [12, 85, 4];

/** Divides its parent's height. `percent` is the share above it. */
export function Splitter({
  label,
  percent,
  onChange,
}: {
  label: string;
  percent: number;
  onChange(percent: number): void;
}): ReactNode {
  const moveTo = (next: number): void => onChange(Math.round(Math.max(LEAST_PERCENT, Math.min(MOST_PERCENT, next))));
  return (
    <hr
      className="splitter"
      tabIndex={0}
      aria-label={label}
      aria-valuenow={percent}
      onKeyDown={({ key }) => {
        if (key === "ArrowUp" || key === "ArrowDown")
          moveTo(percent + (key === "ArrowUp" ? -STEP_PERCENT : STEP_PERCENT));
      }}
      onPointerDown={(event) => {
        event.preventDefault();
        event.currentTarget.setPointerCapture(event.pointerId);
      }}
      onPointerMove={({ currentTarget, pointerId, clientY }) => {
        if (!currentTarget.hasPointerCapture(pointerId)) return;
        const { top, height } = (currentTarget.parentElement as HTMLElement).getBoundingClientRect();
        moveTo((100 * (clientY - top)) / height);
      }}
    />
  );
}
