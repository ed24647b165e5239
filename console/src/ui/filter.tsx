import type { ReactNode } from "react";
import { Icon } from "./icon.tsx";

export type Filter = Readonly<{ text: string; isRegex: boolean }>;

export const NO_FILTER: Filter = { text: "", isRegex: false };

/** Ignores letter case. Undefined if the filter is empty or is not a valid expression. */
export function patternOf({ text, isRegex }: Filter): RegExp | undefined {
  try {
    return text ? new RegExp(isRegex ? text : text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i") : undefined;
  } catch {
    return undefined;
  }
}

export function FilterBox(props: { label: string; filter: Filter; onChange(filter: Filter): void }): ReactNode {
  const { label, filter, onChange } = props;
  const isInvalid = filter.text !== "" && !patternOf(filter);
  return (
    <div className="filter" title={isInvalid ? "This is not a valid regular expression" : undefined}>
      <Icon name="search" />
      <input
        aria-label={label}
        aria-invalid={isInvalid}
        placeholder={label}
        spellCheck={false}
        value={filter.text}
        onChange={({ target }) => onChange({ ...filter, text: target.value })}
      />
      <button
        type="button"
        aria-label="Regular expression"
        title="Regular expression"
        aria-pressed={filter.isRegex}
        onClick={() => onChange({ ...filter, isRegex: !filter.isRegex })}
      >
        .*
      </button>
    </div>
  );
}
