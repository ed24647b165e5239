import type { EngineProcess } from "../engine-process.ts";
import type { Query } from "../queries/query.ts";
import type { Trial } from "../testbed.ts";

/** A query with its topics, which all exist. `inputTopics` are in the order of its inputs. */
export type Job = Trial & Readonly<{ query: Query; inputTopics: readonly string[]; outputTopic: string }>;

/** Starts a process that runs the job exactly once, and commits its positions to a group named after the trial. */
export type StartEngine = (job: Job) => Promise<EngineProcess>;
