// Feeds requests from standard input to Perfetto's WebAssembly engine, which lies in the folder that is named.
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const read = (name) => fs.readFileSync(path.join(process.argv[2], path.basename(name)));
class FileRequest {
  open(method, url) {
    this.url = url;
  }
  send() {
    this.status = 200;
    this.response = Uint8Array.from(read(this.url)).buffer;
  }
}
const worker = { XMLHttpRequest: FileRequest, WorkerGlobalScope: class {}, importScripts() {} };
const lent = "console TypeError RangeError WebAssembly TextDecoder TextEncoder setTimeout clearTimeout performance URL Uint8Array";
for (const name of lent.split(" ")) worker[name] = globalThis[name];
Object.assign(worker, { self: worker, crypto: require("crypto").webcrypto, location: { href: "file:///engine_bundle.js" } });
vm.runInNewContext(read("engine_bundle.js").toString(), worker);

setTimeout(() => {
  const port = { postMessage: (reply) => fs.appendFileSync(process.argv[3], reply) };
  worker.onmessage({ data: port });
  port.onmessage({ data: Uint8Array.from(fs.readFileSync(0)) });
}, 200);
