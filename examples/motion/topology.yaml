# yaml-language-server: $schema=../../docs/topology.schema.json
name: motion
guarantee: at-least-once
operators:
  phone:
    source: {type: sensor, kind: motion, rate: 30}
    view: {type: line, y: [x, y, z]}
