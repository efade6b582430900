// Loopback servers, and the certificate that they present.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import https from "node:https";
import { rootCertificates } from "node:tls";
import { scratch } from "../paths.js";

const file = (name) => `${scratch}/${name}`;

function issue(name, ...options) {
  const key = ["-newkey", "rsa:2048", "-nodes", "-keyout", file(`${name}.key`)];
  const certificate = ["-x509", "-days", "1", "-subj", `/CN=${name}`, "-out", file(`${name}.pem`)];
  execFileSync("openssl", ["req", ...key, ...certificate, ...options], { stdio: "pipe" });
}

issue("root");
issue(
  "stub",
  ...["-CA", file("root.pem"), "-CAkey", file("root.key")],
  ...["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"],
);
writeFileSync(file("roots.pem"), [...rootCertificates, readFileSync(file("root.pem"))].join("\n"));

const identity = { key: readFileSync(file("stub.key")), cert: readFileSync(file("stub.pem")) };

export function secureServer() {
  // A reader takes the socket off the HTTP parser's native path, where Node 20 may fail with
  // "Parse Error: Paused" on a body that spans TLS records.
  return https.createServer(identity).on("secureConnection", (socket) => socket.on("data", () => {}));
}

/** Both sides verify the stub, and load all of Mozilla's roots beside its own: lull from one file, as in the template. */
export const trust = { SSL_CERT_FILE: file("roots.pem"), NODE_EXTRA_CA_CERTS: file("root.pem") };

/** Calls `handler(request, body, response)`, and returns the server's host and port. */
export async function listen(server, handler) {
  server.keepAliveTimeout = 0;
  server.on("request", (request, response) => {
    const chunks = [];
    request.on("data", (chunk) => chunks.push(chunk));
    request.on("end", () => handler(request, Buffer.concat(chunks).toString(), response));
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `127.0.0.1:${server.address().port}`;
}
