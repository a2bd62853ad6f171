// The protocol's rule that a server works only between `initialize` and `shutdown`, which the library leaves to its user.
import * as lsp from "vscode-languageserver/node";

const refusals = {
  waiting: new lsp.ResponseError(lsp.ErrorCodes.ServerNotInitialized, "the server has not been initialised"),
  ended: new lsp.ResponseError(lsp.ErrorCodes.InvalidRequest, "the server has been shut down"),
};

/** Only a handler can answer, so a request that is refused goes to the one of this name. */
const refusing = (phase: string): string => `$/quoin/${phase}`;

/** Over standard input and output. Outside its lifetime a request gets an error, and only `exit` is heeded. */
export function connect(): lsp.Connection {
  let phase: keyof typeof refusals | "serving" = "waiting";
  const handleMessage: lsp.MessageStrategy["handleMessage"] = (message, next) => {
    if (lsp.Message.isNotification(message))
      return phase === "serving" || message.method === lsp.ExitNotification.method ? next(message) : undefined;
    if (!lsp.Message.isRequest(message)) return next(message);
    if (phase === "waiting" && message.method === lsp.InitializeRequest.method) phase = "serving";
    const request = phase === "serving" ? message : { ...message, method: refusing(phase) };
    if (request.method === lsp.ShutdownRequest.method) phase = "ended";
    return next(request);
  };
  const connection = lsp.createConnection(process.stdin, process.stdout, { messageStrategy: { handleMessage } });
  for (const [name, refusal] of Object.entries(refusals)) connection.onRequest(refusing(name), () => refusal);
  return connection;
}
