// GET /N writes N orders as JSON and reads them back, and caches some for a while. Usage: node orders.js PORT
const http = require("http");

const cache = new Array(64);
let served = 0;

http.createServer((request, reply) => {
  const count = Number(request.url.slice(1));
  const orders = Array.from({ length: count }, (_, i) => ({ customer: `customer-${i % 977}`, cents: i, tags: ["paid"] }));
  const read = JSON.parse(JSON.stringify(orders));
  cache[served++ % cache.length] = read;
  reply.end(`${read.length}\n`);
}).listen(Number(process.argv[2]), "127.0.0.1");
