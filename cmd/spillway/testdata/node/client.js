// Usage: node client.js BROKER CONTROLLER AUTHORIZATION
const { ConnectionFactory } = require("pinot-client");

async function main([broker, controller, authorization]) {
  const headers = { Authorization: authorization };
  const options = { brokerReqHeaders: headers, controllerReqHeaders: headers };
  for (const connection of [
    ConnectionFactory.fromHostList([broker], options),
    await ConnectionFactory.fromController(controller, options),
  ]) {
    const { resultTable } = await connection.execute("hits", "SELECT i % 2 AS odd, sum(i) FROM hits GROUP BY 1 ORDER BY 1");
    console.log(JSON.stringify(resultTable));
    await connection.execute("hits", "SELECT nope FROM hits").catch((e) => console.log(e.message.match(/CODE \d+/)[0]));
    connection.close();
  }
  await ConnectionFactory.fromHostList([broker]).execute("hits", "SELECT 1").catch((e) => console.log(e.message.slice(-3)));
}

main(process.argv.slice(2));
