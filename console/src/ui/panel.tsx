/** The pieces of a detail panel. */
import type { ReactNode } from "react";
import { CopyButton, IconButton } from "./controls.tsx";
import { Icon, type IconName } from "./icon.tsx";
import { SqlText } from "./sql-text.tsx";

type PanelProps = Readonly<{ icon: IconName; title: string; tool?: ReactNode; children: ReactNode; onClose(): void }>;

export function Panel({ icon, title, tool, children, onClose }: PanelProps): ReactNode {
  return (
    <aside className="panel" aria-label={title}>
      <header className="bar">
        <Icon name={icon} />
        <h2 title={title}>{title}</h2>
        {tool}
        <IconButton icon="close" label="Close details" onClick={onClose} />
      </header>
      <div className="panel-body">{children}</div>
    </aside>
  );
}

export function Section({
  title,
  tool,
  children,
}: {
  title: string;
  tool?: ReactNode;
  children: ReactNode;
}): ReactNode {
  return (
    <section className="section" aria-label={title}>
      <header>
        <h3>{title}</h3>
        {tool}
      </header>
      {children}
    </section>
  );
}

/** Facts with nothing to show are left out. */
export function Facts({ facts }: { facts: readonly (readonly [string, ReactNode])[] }): ReactNode {
  return (
    <dl className="facts">
      {facts
        .filter(([, value]) => value !== undefined && value !== null)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

export function SqlSection({ sql }: { sql: string }): ReactNode {
  return (
    <Section title="SQL" tool={<CopyButton label="Copy SQL" text={() => sql} />}>
      <SqlText sql={sql} />
    </Section>
  );
}
