# yaml-language-server: $schema=../../docs/topology.schema.json
name: nexmark-generate
operators:
  events:
    script: generate.js
    params: {seed: 1, events: 10000, perSecond: 50}
  people: {from: events.people, sink: {type: file, path: people.jsonl}}
  auctions: {from: events.auctions, sink: {type: file, path: auctions.jsonl}}
  bids: {from: events.bids, sink: {type: file, path: bids.jsonl}}
  labels: {from: events.labels, sink: {type: file, path: labels.jsonl}}
