// Loaded before a provider's SDK. Every TCP and TLS connection in Node is made here, before any name
// is looked up, so none reaches the real service.
const { Socket } = require("node:net");

const connect = Socket.prototype.connect;
Socket.prototype.connect = function (...args) {
  const [first, second] = Array.isArray(args[0]) ? args[0] : args;
  const host = typeof first === "object" ? first.host : second;
  if (host !== "127.0.0.1") {
    process.exitCode = 1;
    throw new Error(`the SDK tried to connect to ${host}`);
  }
  return connect.apply(this, args);
};
