# yaml-language-server: $schema=../../docs/topology.schema.json
name: endpoint
operators:
  requests:
    source: {type: http, listen: "127.0.0.1:8080", path: /fahrenheit, reply: true}
  converted:
    query: STREAM celsius * 9 / 5 + 32 AS fahrenheit FROM requests
    on_error: skip
  answer:
    from: converted
    sink: {type: reply}
  refuse:
    from: converted.errors
    sink: {type: reply, status: 400, body: {error: "celsius must be a number"}}
