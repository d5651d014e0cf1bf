# yaml-language-server: $schema=../../docs/topology.schema.json
# It has no files, so it needs nothing of the machine that deploys it.
name: ticks
operators:
  tick:
    code: |
      export function start(ctx) {
        setInterval(() => ctx.emit({ at: Date.now() }), 1000);
      }
