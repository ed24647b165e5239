import { defaultKeymap } from "@codemirror/commands";
import { search, searchKeymap } from "@codemirror/search";
import { EditorState, type Extension } from "@codemirror/state";
import { drawSelection, EditorView, keymap, lineNumbers } from "@codemirror/view";
import { type ReactNode, useEffect, useRef } from "react";

/** What every CodeMirror view here has. */
export function basicExtensions(label: string): Extension {
  return [
    EditorView.cspNonce.of(document.querySelector<HTMLElement>("meta[property=csp-nonce]")?.nonce ?? ""),
    EditorView.contentAttributes.of({ "aria-label": label }),
    lineNumbers(),
    drawSelection(),
    search({ top: true }),
    keymap.of([...defaultKeymap, ...searchKeymap]),
  ];
}

/** Text to read and search. */
export function CodeView(props: { label: string; text: string; onReady?(view: EditorView): void }): ReactNode {
  const { label, text, onReady } = props;
  const host = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const extensions = [basicExtensions(label), EditorState.readOnly.of(true), EditorView.lineWrapping];
    const view = new EditorView({ doc: text, extensions, parent: host.current as HTMLElement });
    onReady?.(view);
    return () => view.destroy();
  }, [label, text, onReady]);
  return <div ref={host} className="code-host" />;
}
