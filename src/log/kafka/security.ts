import { readFileSync } from "node:fs";
import { type ConnectionOptions, createSecureContext, type SecureContextOptions } from "node:tls";
import { LogError } from "../log.ts";
import { choiceOf, KAFKA_CLIENT_PROPERTIES, type Properties } from "./settings.ts";

const PROTOCOLS = ["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] as const;
const MECHANISMS = ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] as const;
const TLS_VERSIONS = ["TLSv1.2", "TLSv1.3"] as const;
const JKS_MAGIC = Buffer.from("feedfeed", "hex");

type Sasl = Readonly<{ mechanism: (typeof MECHANISMS)[number]; username: string; password: string }>;
export type Security = Readonly<{ tls?: ConnectionOptions; sasl?: Sasl }>;

function saslOf(properties: Properties): Sasl {
  if (!properties["sasl.mechanism"]) throw new LogError(`Set sasl.mechanism to one of ${MECHANISMS.join(", ")}.`);
  const mechanism = choiceOf(properties, "sasl.mechanism", MECHANISMS, "PLAIN");
  const options = new Map<string, string>();
  const option = /([\w.]+)\s*=\s*(?:"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|([^\s;]+))/g;
  for (const [, name, double, single, bare] of (properties["sasl.jaas.config"] ?? "").matchAll(option)) {
    options.set(name, (double ?? single ?? bare).replace(/\\(.)/g, "$1"));
  }
  const [username, password] = [options.get("username"), options.get("password")];
  if (!username || !password) {
    throw new LogError('sasl.jaas.config must have the form: LoginModule required username="…" password="…";');
  }
  if (options.get("tokenauth") === "true") throw new LogError("sasl.jaas.config: tokenauth is not supported");
  return { mechanism, username, password };
}

/** The store's file, if it names one. Its content tells its type, as Java's default type reads PKCS12 too. */
function readStore(properties: Properties, store: "keystore" | "truststore"): { pem?: Buffer; pkcs12?: Buffer } {
  const name = `ssl.${store}.location`;
  const path = properties[name];
  if (!path) return {};
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    throw new LogError(`${name} cannot be read: ${(error as Error).message}`);
  }
  if (bytes.includes("-----BEGIN ")) return { pem: bytes };
  if (store === "truststore") {
    throw new LogError(
      `${name} must be a PEM file; JKS and PKCS12 are not supported. ` +
        `Convert it with: keytool -list -rfc -keystore ${path} > truststore.pem`,
    );
  }
  if (bytes.subarray(0, JKS_MAGIC.length).equals(JKS_MAGIC)) {
    throw new LogError(
      `${name} must be a PEM or PKCS12 file; JKS is not supported. ` +
        `Convert it with: keytool -importkeystore -srckeystore ${path} -destkeystore keystore.p12 -deststoretype PKCS12`,
    );
  }
  return { pkcs12: bytes };
}

/** In a properties file, PEM text usually has spaces where its line ends were. */
function inlinePem(text: string | undefined): string | undefined {
  return text?.replace(
    /\s*(-----BEGIN [^-]+-----)([^-]*)(-----END [^-]+-----)/g,
    (_, begin, body, end) => `${begin}\n${body.trim().replace(/\s+/g, "\n")}\n${end}\n`,
  );
}

function versionsOf(properties: Properties): SecureContextOptions {
  const enabled = TLS_VERSIONS.filter((version) => properties["ssl.enabled.protocols"]?.includes(version) ?? true);
  const protocol = choiceOf(properties, "ssl.protocol", ["TLS", ...TLS_VERSIONS], "TLS");
  const versions = enabled.filter((version) => protocol === "TLS" || version <= protocol);
  if (versions.length === 0) throw new LogError("ssl.enabled.protocols and ssl.protocol must allow TLSv1.2 or TLSv1.3");
  return { minVersion: versions[0], maxVersion: versions.at(-1) };
}

/** What the `ssl.` settings mean to either end of a connection. */
export function secureContextOptions(properties: Properties): SecureContextOptions {
  const keystore = readStore(properties, "keystore");
  return {
    ...versionsOf(properties),
    ca: inlinePem(properties["ssl.truststore.certificates"]) ?? readStore(properties, "truststore").pem,
    cert: inlinePem(properties["ssl.keystore.certificate.chain"]) ?? keystore.pem,
    key: inlinePem(properties["ssl.keystore.key"]) ?? keystore.pem,
    pfx: keystore.pkcs12,
    passphrase: properties[keystore.pkcs12 ? "ssl.keystore.password" : "ssl.key.password"],
  };
}

function tlsOf(properties: Properties): ConnectionOptions {
  const options = secureContextOptions(properties);
  const anyHost = properties["ssl.endpoint.identification.algorithm"]?.trim() === "";
  try {
    return { secureContext: createSecureContext(options), ...(anyHost && { checkServerIdentity: () => undefined }) };
  } catch (error) {
    const reason = (error as Error).message;
    throw new LogError(
      `The ssl.keystore cannot be opened (${reason}). Check ssl.keystore.password or ssl.key.password.`,
    );
  }
}

/** Refuses by name whatever it cannot honour. No message holds a secret. */
export function parseSecurity(properties: Properties): Security {
  const refused = Object.keys(properties).filter(
    (name) => /^(ssl|sasl|security)\./.test(name) && !KAFKA_CLIENT_PROPERTIES.includes(name),
  );
  if (refused.length > 0) throw new LogError(`Remove these unsupported security settings: ${refused.join(", ")}`);
  const protocol = choiceOf(properties, "security.protocol", PROTOCOLS, "PLAINTEXT");
  return {
    tls: protocol.endsWith("SSL") ? tlsOf(properties) : undefined,
    sasl: protocol.startsWith("SASL") ? saslOf(properties) : undefined,
  };
}
