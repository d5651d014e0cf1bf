cases:
  - name: passes every message on, in order
    given:
      near: # binary messages are base64 text
        - {record: b24=, topic: site/lamp}
        - {record: b2Zm, topic: site/lamp}
    expect:
      far: [b24=, b2Zm]
