cases:
  - name: tells of a trouble once in ten minutes, and never of its own
    given:
      troubles:
        - {record: &failed {kind: failed, topology: shop, text: it broke}}
        - {record: {kind: down, topology: alarms, text: chat is down}}
        - {wait: 9m}
        - {record: *failed}
        - {record: {kind: away, peer: pi, text: pi is away}}
        - {wait: 1m}
        - {record: *failed}
    expect:
      chat: [{text: "shop: it broke"}, {text: pi is away}, {text: "shop: it broke"}]
