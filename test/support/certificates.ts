import { execFileSync } from "node:child_process";

/** A key and its self-signed certificate for loopback, in one PEM text. */
export function selfSigned() {
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -days 1 -subj /CN=freshet";
  return execFileSync("openssl", [...request.split(" "), "-addext", "subjectAltName=IP:127.0.0.1"], {
    encoding: "utf8",
    stdio: "pipe",
  });
}
