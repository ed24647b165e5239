import { createSecureContext, type TlsOptions } from "node:tls";
import { secureContextOptions } from "../../log/kafka/security.ts";
import { type Address, choiceOf, type Properties } from "../../log/kafka/settings.ts";

export type ListenerAddress = Address & Readonly<{ tls?: TlsOptions }>;

/** These two concern only the listener; the other `ssl.` settings are shared with the Kafka client, as in ksqlDB. */
export const CLIENT_CERTIFICATE_PROPERTIES = ["ssl.client.authentication", "ssl.client.auth"];

function clientCertificates(properties: Properties): "NONE" | "REQUESTED" | "REQUIRED" {
  const usual = choiceOf(properties, "ssl.client.auth", ["true", "false"], "false") === "true" ? "REQUIRED" : "NONE";
  return choiceOf(properties, "ssl.client.authentication", ["NONE", "REQUESTED", "REQUIRED"], usual);
}

function tlsOptions(properties: Properties): TlsOptions {
  const options = secureContextOptions(properties);
  const mode = clientCertificates(properties);
  if (!options.pfx && !(options.key && options.cert))
    throw new Error(
      "An https listener needs ssl.keystore.location: a PKCS12 file, or a PEM file with key and certificate",
    );
  // With no list of its own, Node would accept a certificate from any public authority.
  if (mode !== "NONE" && !options.ca) throw new Error("ssl.client.authentication needs ssl.truststore.location");
  try {
    createSecureContext(options);
  } catch (error) {
    throw new Error(`The listener's keystore cannot be opened (${(error as Error).message}). Check its password.`);
  }
  return { ...options, requestCert: mode !== "NONE", rejectUnauthorized: mode === "REQUIRED" };
}

/** Each is `[http(s)://]HOST:PORT`. With no host, it means every interface. */
export function parseListeners(listeners: readonly string[], properties: Properties): ListenerAddress[] {
  if (listeners.length === 0) throw new Error("listeners names no address");
  return listeners.map((text) => {
    const [, scheme, bracketed, host = bracketed, port] =
      /^(?:(https?):\/\/)?(?:\[([^\]]+)\]|([^\s:/]*)):(\d+)\/?$/i.exec(text) ?? [];
    if (!(Number(port) <= 65_535)) throw new Error(`A listener is HOST:PORT or a URL with a port, not "${text}"`);
    const isSecure = scheme?.toLowerCase() === "https";
    if (!isSecure && clientCertificates(properties) === "REQUIRED")
      throw new Error(`Client certificates are required, but the listener ${text} is not https`);
    return {
      host: host === "localhost" ? "127.0.0.1" : host || "0.0.0.0",
      port: Number(port),
      tls: isSecure ? tlsOptions(properties) : undefined,
    };
  });
}
