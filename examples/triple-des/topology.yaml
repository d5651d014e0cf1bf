# yaml-language-server: $schema=../../docs/topology.schema.json
name: triple-des
operators:
  tweets:
    script: tweets.js
    params: {count: 20000}
  encrypt:
    from: tweets
    script: encrypt.js
    params: {key: 0123456789abcdef23456789abcdef01456789abcdef0123}
    browser: only
  store:
    from: encrypt
    sink: {type: file, path: encrypted.jsonl}
