import type { RequestOptions } from "../../client/client.ts";
import type { Entity, ServerInfo } from "../../client/entities.ts";
import { ServerError } from "../../client/errors.ts";
import { parseStatement } from "../../sql/parser.ts";
import type { Span } from "../../sql/sql-error.ts";
import { showEntity } from "../output/entities.ts";
import type { Screen } from "../output/screen.ts";
import type { Backend } from "./backend.ts";
import { type CommandHost, runCommand } from "./commands.ts";
import { readScript, type Script, scriptError } from "./script.ts";
import { ShellSession } from "./session.ts";
import { type QueryLimits, showQuery } from "./show-query.ts";
import { type Step, stepsOf } from "./steps.ts";

const MAX_SCRIPT_DEPTH = 20;

export type ShellOptions = QueryLimits &
  Readonly<{
    define?: readonly (readonly [name: string, value: string])[];
    encoding?: string;
    /** For the `server` command. */
    connect?(url: string): Promise<Backend>;
  }>;

/** Runs scripts and typed statements on a backend, and shows what comes of them. */
export class Shell implements CommandHost {
  /** What was typed at the prompt, if there is one. */
  history: readonly string[] = [];
  /** Whether statements that the server answers with nothing are confirmed. */
  confirms = false;
  hasExited = false;
  private readonly session: ShellSession;
  private depth = 0;

  constructor(
    public backend: Backend,
    private info: ServerInfo,
    readonly screen: Screen,
    private readonly options: ShellOptions = {},
  ) {
    this.session = new ShellSession(new Map(), new Map(options.define));
  }

  get serverName(): string {
    return this.info.freshetVersion ? `Freshet ${this.info.freshetVersion}` : `ksqlDB ${this.info.version}`;
  }

  /** Stops at the first failure, with a `ScriptError`. Aborting stops the running query and skips the rest. */
  async run(script: Script, signal: AbortSignal): Promise<void> {
    const steps = stepsOf(script.text);
    if (this.info.freshetVersion && steps.length > 1) this.checkSyntax(script, steps);
    for (const step of steps) {
      if (signal.aborted || this.hasExited) return;
      try {
        await this.runStep(script.text, step, signal);
      } catch (error) {
        if (!signal.aborted) throw scriptError(error, script, step);
        this.screen.warn("Stopped waiting. What was sent may still take effect.");
      }
    }
  }

  async runFile(path: string, signal: AbortSignal): Promise<void> {
    if (this.depth >= MAX_SCRIPT_DEPTH) throw new Error(`RUN SCRIPT is nested more than ${MAX_SCRIPT_DEPTH} deep`);
    this.depth++;
    try {
      await this.run(await readScript(path, this.options.encoding), signal);
    } finally {
      this.depth--;
    }
  }

  async switchServer(url: string, signal: AbortSignal): Promise<void> {
    if (!this.options.connect) throw new Error("freshet run has no server to change");
    const next = await this.options.connect(url);
    this.info = await next.info(signal);
    await this.backend.close();
    this.backend = next;
  }

  exit(): void {
    this.hasExited = true;
  }

  /** The server checks only one request at a time, and a slip further down should not leave a script half run. */
  private checkSyntax(script: Script, steps: readonly Step[]): void {
    const session = this.session.copy();
    for (const step of steps) {
      // What follows these may use variables that are not known yet, or never run.
      if (step.kind === "command" && /^(run script|server|exit|quit)$/.test(step.name)) return;
      if (step.kind === "command") continue;
      for (const span of step.kind === "statements" ? step.statements : [step]) {
        try {
          parseStatement(script.text, span, session.substitutions);
          session.follow(script.text, span);
        } catch (error) {
          throw scriptError(error, script, span);
        }
      }
    }
  }

  private async runStep(text: string, step: Step, signal: AbortSignal): Promise<void> {
    if (step.kind === "command") return runCommand(this, step.name, step.argument, signal);
    const written = text.slice(step.start, step.end);
    const sql = written.endsWith(";") || this.info.freshetVersion ? written : `${written};`;
    const waiting: [string, string][] = this.info.freshetVersion ? [["freshet.query.wait.for.writes", "true"]] : [];
    const { properties, variables } = this.session;
    const request = { properties: new Map([...waiting, ...properties]), variables, signal };
    if (step.kind !== "statements") {
      const { backend, screen, options: limits } = this;
      return showQuery({ kind: step.kind, sql, backend, screen, request, limits });
    }
    this.confirm(text, step.statements, await this.execute(sql, request));
  }

  private async execute(sql: string, request: RequestOptions): Promise<Entity[]> {
    const show = (entities: readonly Entity[] = []): void => {
      for (const entity of entities) showEntity(entity, this.screen);
    };
    const entities = await this.backend.execute(sql, request).catch((error) => {
      if (error instanceof ServerError) show(error.body.entities);
      throw error;
    });
    show(entities);
    if (entities.some(({ commandStatus }) => (commandStatus as { status?: string })?.status === "ERROR")) {
      throw new Error("The server accepted a statement, and then failed to run it");
    }
    return entities;
  }

  private confirm(text: string, statements: readonly Span[], entities: readonly Entity[]): void {
    const notes = statements.flatMap((span) => this.session.follow(text, span) ?? []);
    if (this.confirms && entities.length + notes.length === 0) notes.push("Done");
    if (this.confirms && notes.length > 0) this.screen.say(notes.join("\n"));
  }
}
