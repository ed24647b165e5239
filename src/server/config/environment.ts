/** The settings in the environment, as ksqlDB's container image and start script read them. */
const SEPARATORS = [".", "_", "-"];
/** These are for a JVM, its logging or a Kafka Connect worker inside it. */
const NOT_PROPERTIES = /^KSQL_(CONNECT_|LOG4J|JMX_|JVM_|HEAP_OPTS$|GC_LOG_OPTS$|CLASSPATH$)/;
const WORD = /(?:[^\s'"]|'[^']*'|"[^"]*")+/g;

export type Environment = Readonly<{ properties: [string, string][]; ignored: string[] }>;

/** `KSQL_OPTS` comes last, and so wins. */
export function readEnvironment({ KSQL_OPTS = "", ...variables }: NodeJS.ProcessEnv): Environment {
  const { properties, ignored }: Environment = { properties: [], ignored: [] };
  for (const [variable, value = ""] of Object.entries(variables)) {
    if (!variable.startsWith("KSQL_")) continue;
    const name = variable.slice("KSQL_".length).replace(/_{1,3}/g, (run) => SEPARATORS[run.length - 1]);
    if (NOT_PROPERTIES.test(variable)) ignored.push(variable);
    else properties.push([name.toLowerCase(), value.trim()]);
  }
  for (const word of KSQL_OPTS.match(WORD) ?? []) {
    const [, name, value] = /^-D([^=]+)=?(.*)$/s.exec(word.replace(/'([^']*)'|"([^"]*)"/g, "$1$2")) ?? [];
    if (name) properties.push([name, value]);
    // Anything else may be the rest of a password that has a space in it, so it is not shown.
    else if (!ignored.includes("KSQL_OPTS (all but -D)")) ignored.push("KSQL_OPTS (all but -D)");
  }
  return { properties, ignored };
}
