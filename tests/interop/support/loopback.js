// Preloaded into Node servers, which would otherwise listen on every interface and keep a free port to themselves.
import net from "node:net";

const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (...args) {
  // Given a host, `listen` binds a tick later, and the conformance suite reads the address at once.
  const bound = net._createServerHandle("127.0.0.1", 0, 4);
  listen.call(this, bound, ...args.filter((argument) => typeof argument === "function"));
  console.log(`port ${this.address().port}`);
  return this;
};
